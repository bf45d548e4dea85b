/* handle.h: what other threads do with a plan while it runs. Once the run has ended, calls raise RunEnded. */
#ifndef TWPY_HANDLE_H
#define TWPY_HANDLE_H

#include "plan.h"

/* Between these two the run is not destroyed, even while the GIL is released. */
tw_run *twpy_begin_visit(twpy_plan *self);
void twpy_end_visit(twpy_plan *self);
/* Follows the clearing of `run`. */
void twpy_await_visitors(twpy_plan *self);

/* A wait that a signal's handler can end by raising, and so can `check`, unless it is None. */
tw_waiting twpy_waiting(PyObject *check, uint64_t timeout_ms);
/* Raises for a call that waited and failed. */
PyObject *twpy_raise_after_waiting(tw_run *run, const tw_error *error);

bool twpy_add_snapshot(PyObject *module);

#endif
