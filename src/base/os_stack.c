#include "base/os_stack.h"

#include <stdint.h>

#include "base/os_thread.h"

/* Each thread's lowest and highest address. See tw_thread_identity() for why they are no thread-locals. */
static pthread_key_t floor_key, top_key;
static bool has_keys;

static void create_keys(void) {
    has_keys = pthread_key_create(&floor_key, NULL) == 0 && pthread_key_create(&top_key, NULL) == 0;
}

static void find_bounds(void) {
    void *floor = NULL;
    size_t size = 0;
#ifdef __linux__
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &floor, &size);
        pthread_attr_destroy(&attributes);
    }
#elif defined(__APPLE__)
    size = pthread_get_stacksize_np(pthread_self());
    floor = (char *)pthread_get_stackaddr_np(pthread_self()) - size;
#endif
    floor = floor ? floor : &has_keys; /* No frame lies within an empty range. */
    pthread_setspecific(floor_key, floor);
    pthread_setspecific(top_key, (char *)floor + size);
}

size_t tw_stack_room(void) {
    static tw_once once = TW_ONCE_INIT;
    tw_run_once(&once, create_keys);
    if (!has_keys) {
        return SIZE_MAX;
    }
    if (!pthread_getspecific(floor_key)) {
        find_bounds();
    }
    uintptr_t floor = (uintptr_t)pthread_getspecific(floor_key);
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return here >= floor && here < (uintptr_t)pthread_getspecific(top_key) ? here - floor : SIZE_MAX;
}
