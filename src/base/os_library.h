/* os_library.h: shared libraries that are loaded on first use, and stay loaded. */
#ifndef TW_BASE_OS_LIBRARY_H
#define TW_BASE_OS_LIBRARY_H

#include "base/error.h"

typedef void tw_any_function(void);

/* Has tw_library_open() take `name` from the file at `path`. Only the first call for a name has an effect. */
TW_MUST_CHECK tw_status tw_library_place(const char *name, const char *path);
/* The library that was placed, or else `lib<name>` with that major version. If the process has loaded one already, from
 * wherever, it is that one. NULL on failure, with the system's words in `err`. */
void *tw_library_open(const char *name, int version, tw_error *err);
/* NULL if the library lacks it. */
tw_any_function *tw_library_function(void *library, const char *name);

#endif
