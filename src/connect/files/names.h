/* names.h: what a file's name says about it. */
#ifndef TW_CONNECT_FILES_NAMES_H
#define TW_CONNECT_FILES_NAMES_H

#include <stdbool.h>

/* `glob` may hold `*`, `?` and `[..]`. They match a leading dot, and a backslash is itself. */
bool tw_name_matches(const char *glob, const char *name);
/* An editor's swap, backup or lock file. These last as long as someone edits, or longer, and are never data. */
bool tw_is_editor_name(const char *name);
/* Usually a file that is about to be renamed or removed. But data could have such a name too. */
bool tw_is_staging_name(const char *name);
/* Whether a Parquet change log would give a file this name. */
bool tw_is_part_name(const char *name);

#endif
