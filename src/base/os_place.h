/* os_place.h: where a path leads, however it is spelt and whether or not a file is there yet. */
#ifndef TW_BASE_OS_PLACE_H
#define TW_BASE_OS_PLACE_H

#include "base/os_file.h"

enum { TW_NAME_BYTES = 1024 };

typedef struct {
    tw_stamp file;   /* What is there. */
    tw_stamp folder; /* Where it is, or would be created, once links have been followed. */
    char name[TW_NAME_BYTES];
} tw_place;

/* Fails as the calls of os_file.h do, and also if nothing is there and its folder is missing too. */
TW_MUST_CHECK bool tw_path_place(const char *path, tw_place *place);
/* Opens that place's folder, or gives -1. */
TW_MUST_CHECK int tw_folder_of(const char *path);
bool tw_is_same_place(const tw_place *a, const tw_place *b);
/* False if no entry of that name, other than a link, can lead there. It makes no system call. */
bool tw_place_may_have_name(const tw_place *place, const char *name);

#endif
