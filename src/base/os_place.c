#include "base/os_place.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

static bool fail_with(int cause) {
    errno = cause;
    return false;
}

static char *last_part(char *path) {
    char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* realpath() will not do, since it fails on a link whose target is still to be created. */
static bool follow_last_part(const char *given, char path[PATH_MAX]) {
    char target[PATH_MAX];
    if (snprintf(path, PATH_MAX, "%s", given) >= PATH_MAX) {
        return fail_with(ENAMETOOLONG);
    }
    for (int followed = 0; followed < MAX_LINKS; followed++) {
        ssize_t size = readlink(path, target, sizeof target);
        if (size <= 0) {
            return true;
        }
        char *start = target[0] == '/' ? path : last_part(path);
        int room = (int)(path + PATH_MAX - start);
        if (snprintf(start, (size_t)room, "%.*s", (int)size, target) >= room) {
            return fail_with(ENAMETOOLONG);
        }
    }
    return fail_with(ELOOP);
}

bool tw_path_place(const char *path, tw_place *place) {
    char followed[PATH_MAX];
    if (!tw_path_stamp(path, &place->file, NULL) || !follow_last_part(path, followed)) {
        return false;
    }
    char *name = last_part(followed);
    if (snprintf(place->name, sizeof place->name, "%s", name) >= TW_NAME_BYTES) {
        return fail_with(ENAMETOOLONG);
    }
    *name = '\0';
    return tw_path_stamp(followed[0] ? followed : ".", &place->folder, NULL) &&
           (place->file.kind != TW_PATH_ABSENT || place->folder.kind == TW_PATH_FOLDER || fail_with(ENOENT));
}

int tw_folder_of(const char *path) {
    char followed[PATH_MAX];
    if (!follow_last_part(path, followed)) {
        return -1;
    }
    *last_part(followed) = '\0';
    return open(followed[0] ? followed : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool tw_is_same_place(const tw_place *a, const tw_place *b) {
    if (a->file.kind != TW_PATH_ABSENT || b->file.kind != TW_PATH_ABSENT) {
        return tw_is_same_file(&a->file, &b->file);
    }
    return tw_is_same_file(&a->folder, &b->folder) && strcmp(a->name, b->name) == 0;
}

/* Some file systems ignore case. */
bool tw_place_may_have_name(const tw_place *place, const char *name) {
    return place->file.has_other_names || strcasecmp(place->name, name) == 0;
}
