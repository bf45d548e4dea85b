/* pattern.h: a path with wildcards, matched one name at a time on the way down from its root.
 *
 * Every folder on the way has the set of parts that its names are tried against. Only `**` makes that more than one.
 * The bit after the last part stands for being inside a folder that matched. */
#ifndef TW_CONNECT_FILES_PATTERN_H
#define TW_CONNECT_FILES_PATTERN_H

#include "base/arena.h"

enum { TW_MAX_PATH_PARTS = 63 };

typedef uint64_t tw_part_set;

typedef struct {
    const char *root; /* "/" or "". */
    const char *parts[TW_MAX_PATH_PARTS];
    uint32_t part_count;
    tw_part_set literal_parts; /* Those without wildcards. */
    tw_part_set deep_parts;    /* Those that are `**`. */
    bool wants_only_folders;   /* It ends in a slash. */
    const char *name_pattern;
    bool skips_markers; /* Names that start with a dot or an underscore, as Spark's _SUCCESS does, are not data. */
} tw_pattern;

/* Drops repeated slashes and a leading `./`, as the paths that row ids hash do. `name_pattern` may be NULL. */
TW_MUST_CHECK tw_status tw_pattern_parse(const char *path, const char *name_pattern, tw_arena *arena,
                                         tw_pattern *pattern, tw_error *err);

static inline tw_part_set tw_part(uint32_t index) { return (tw_part_set)1 << index; }
/* The parts for the root. */
tw_part_set tw_pattern_start(const tw_pattern *pattern);
/* Whether a folder with `parts` can hold wanted files itself, and not only lead to them. */
bool tw_pattern_wants_files(const tw_pattern *pattern, tw_part_set parts);

typedef struct {
    bool is_wanted;    /* If it is a file. */
    tw_part_set parts; /* If it is a folder. Empty if nothing in it can match. */
} tw_match;

/* `literal_parts` are those to take as plain names in this folder. */
tw_match tw_pattern_match(const tw_pattern *pattern, tw_part_set parts, tw_part_set literal_parts, const char *name);

#endif
