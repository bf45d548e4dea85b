#include "base/os_durable.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_folder(const char *path) { return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC); }

/* Returns false if the path is too long. */
static bool parent_of(const char *path, char parent[PATH_MAX]) {
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/') {
        size--;
    }
    while (size > 0 && path[size - 1] != '/') {
        size--;
    }
    errno = ENAMETOOLONG;
    return snprintf(parent, PATH_MAX, "%.*s", size ? (int)size : 1, size ? path : ".") < PATH_MAX;
}

static bool make_folder(const char *path, mode_t mode) {
    char parent[PATH_MAX];
    if (mkdir(path, mode) == 0) {
        return true;
    }
    if (errno != ENOENT || !parent_of(path, parent) || strlen(parent) >= strlen(path)) {
        return errno == EEXIST;
    }
    return make_folder(parent, 0777) && (mkdir(path, mode) == 0 || errno == EEXIST);
}

int tw_folder_open(const char *path, bool makes_it) {
    return !makes_it || make_folder(path, 0700) ? open_folder(path) : -1;
}

bool tw_folder_make(const char *path) { return make_folder(path, 0777); }

bool tw_folder_lock(int folder, bool is_shared, bool *is_taken) {
    bool is_locked = flock(folder, (is_shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0;
    *is_taken = !is_locked && errno == EWOULDBLOCK;
    return is_locked || *is_taken;
}

void tw_folder_close(int folder) {
    if (folder >= 0) {
        flock(folder, LOCK_UN); /* A forked child would otherwise keep it. */
        close(folder);
    }
}

int tw_open_in(int folder, const char *name, tw_opening how) {
    static const int flags[] = {O_RDONLY, O_RDWR, O_RDWR | O_CREAT | O_TRUNC, O_RDWR | O_CREAT};
    return openat(folder, name, flags[how] | O_CLOEXEC, 0600);
}

bool tw_rename_in(int folder, const char *from, const char *to) { return renameat(folder, from, folder, to) == 0; }

bool tw_remove_in(int folder, const char *name) { return unlinkat(folder, name, 0) == 0 || errno == ENOENT; }

bool tw_file_size(int file, uint64_t *size) {
    struct stat status;
    bool is_known = fstat(file, &status) == 0;
    *size = is_known ? (uint64_t)status.st_size : 0;
    return is_known;
}

bool tw_file_resize(int file, uint64_t size) { return ftruncate(file, (off_t)size) == 0; }

bool tw_sync(int file) {
#ifdef __APPLE__
    return fcntl(file, F_FULLFSYNC) == 0;
#else
    return fdatasync(file) == 0;
#endif
}

bool tw_sync_name(const char *path) {
    char parent[PATH_MAX];
    int folder = parent_of(path, parent) ? open_folder(parent) : -1;
    bool is_synced = folder >= 0 && tw_sync(folder);
    int cause = errno;
    tw_file_close(folder);
    errno = cause;
    return is_synced;
}

bool tw_sync_path(const char *path) {
    char parent[PATH_MAX];
    /* We made nothing in a folder that we cannot read, or on a file system that cannot be written. */
    if (!tw_sync_name(path) && errno != EACCES && errno != EPERM && errno != EROFS && errno != EINVAL) {
        return false;
    }
    return !parent_of(path, parent) || strlen(parent) >= strlen(path) || tw_sync_path(parent);
}

void tw_start_sync(int file, uint64_t offset, uint64_t size) {
#ifdef SYNC_FILE_RANGE_WRITE
    sync_file_range(file, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
#else
    (void)file, (void)offset, (void)size;
#endif
}

bool tw_random_bytes(void *out, size_t size) { return getentropy(out, size) == 0; }

void tw_sleep_ms(uint32_t duration_ms) { poll(NULL, 0, (int)duration_ms); }
