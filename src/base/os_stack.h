/* os_stack.h: how much of its stack a thread has left. */
#ifndef TW_BASE_OS_STACK_H
#define TW_BASE_OS_STACK_H

#include <stddef.h>

/* SIZE_MAX if that cannot be known, as on a stack of the program's own making. Only a thread's first call is slow. */
size_t tw_stack_room(void);

#endif
