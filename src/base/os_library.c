#include "base/os_library.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __APPLE__
#define FILE_NAME "lib%s.%d.dylib"
#else
#define FILE_NAME "lib%s.so.%d"
#endif

/* Like a library, it stays for as long as the process does. */
typedef struct placed {
    struct placed *next;
    const char *path;
    char name[];
} placed;

static _Atomic(placed *) last_placed;

static const char *path_of(const char *name) {
    const placed *each = atomic_load(&last_placed);
    while (each && strcmp(each->name, name) != 0) {
        each = each->next;
    }
    return each ? each->path : NULL;
}

tw_status tw_library_place(const char *name, const char *path) {
    if (path_of(name)) {
        return TW_OK;
    }
    size_t name_size = strlen(name) + 1;
    size_t path_size = strlen(path) + 1;
    placed *added = malloc(sizeof *added + name_size + path_size);
    TW_TRY_ALLOC(added);
    memcpy(added->name, name, name_size);
    added->path = memcpy(added->name + name_size, path, path_size);
    added->next = atomic_load(&last_placed);
    while (!atomic_compare_exchange_weak(&last_placed, &added->next, added)) {
    }
    return TW_OK;
}

void *tw_library_open(const char *name, int version, tw_error *err) {
    char file_name[256];
    (void)snprintf(file_name, sizeof file_name, FILE_NAME, name, version);
    const char *path = path_of(name);
    void *library = dlopen(path ? path : file_name, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        tw_fail(err, TW_IO_FAILED, "%s", dlerror());
    }
    return library;
}

tw_any_function *tw_library_function(void *library, const char *name) {
    return (tw_any_function *)dlsym(library, name);
}
