/* explain.h: an optimised plan, described for people. */
#ifndef TW_PLAN_EXPLAIN_H
#define TW_PLAN_EXPLAIN_H

#include "plan/plan.h"
#include "thalweg/report.h"
#include "value/builder.h"

/* Sets all that does not change while the plan runs, and zeroes the rest. */
TW_MUST_CHECK tw_status tw_outline_node(const tw_node *node, tw_arena *arena, tw_operator_report *out);
/* A line per node. NULL if memory ran out. */
const char *tw_explain(const tw_plan *plan, tw_arena *arena);

/* Appends what makes the node's state grow from commit to commit. */
TW_MUST_CHECK tw_status tw_describe_growth(const tw_node *node, tw_builder *out);
/* Whether it goes by event time, and so could let old rows go, but does not. */
bool tw_node_lacks_cutoff(const tw_node *node);

#endif
