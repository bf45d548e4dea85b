/* Chunks go down a plan by recursion, and so does the work on an expression. Our own threads have room for the deepest
 * of both, but the program's may not. */
#include "base/os_stack.h"
#include "plan/plan.h"

/* Bounds on what an optimised build takes. The base covers connectors' buffers and the deepest Json. */
enum { BASE_BYTES = 256 << 10, OPERATOR_BYTES = 512, EXPR_LEVEL_BYTES = 768 };

tw_status tw_plan_check_stack(const tw_plan *plan, tw_error *err) {
    size_t needed = BASE_BYTES + ((size_t)plan->depth * OPERATOR_BYTES) + ((size_t)plan->expr_depth * EXPR_LEVEL_BYTES);
    size_t room = tw_stack_room();
    if (room >= needed) {
        return TW_OK;
    }
    return tw_fail(err, TW_OVER_LIMIT,
                   "a pipeline that is %u operators deep, with expressions %u deep, needs %zu KiB of stack, but this "
                   "thread has %zu KiB left; run it on a thread with a larger stack",
                   plan->depth, plan->expr_depth, needed >> 10, room >> 10);
}
