/* Each member gets a scout, and a pacer that reads the member, all scouts, and the pacers that must go before it. */
#include "thalweg/synchronize.h"

#include "api/build.h"
#include "value/type.h"

static bool check_member(const tw_synchronized *member, const tw_synchronized *first, tw_value max_difference) {
    tw_plan *plan = first->table->plan;
    const tw_field *field = &member->table->columns[member->column];
    tw_kind kind = field->type.kind;
    bool is_whole = kind == TW_INT || kind == TW_NAIVE_TIME || kind == TW_UTC_TIME || kind == TW_DURATION;
    if (!is_whole || field->type.is_optional || field->type.is_future ||
        kind != first->table->columns[first->column].type.kind ||
        max_difference.kind != (kind == TW_INT ? TW_INT : TW_DURATION) || max_difference.as_int < 0) {
        return tw_build_fail(plan, TW_BAD_VALUE,
                             "column '%s' is of type %s. Synchronized columns are all int, with an int for "
                             "max_difference, or all of one type of time, with a duration, and that is not negative",
                             field->name, tw_type_name(field->type).text);
    }
    return true;
}

static tw_node *with_settings(tw_node *node, const tw_synchronized *member, tw_value max_difference) {
    if (node) {
        node->pace = (tw_planned_pace){
            member->column, member->priority, member->idle_ms, max_difference.as_int, member->keeps_commits, 0, 0};
    }
    return node;
}

static uint32_t highest_without_pacer(const tw_synchronized *members, uint32_t count, tw_table *const *pacers) {
    uint32_t best = count;
    for (uint32_t index = 0; index < count; index++) {
        best = !pacers[index] && (best == count || members[index].priority > members[best].priority) ? index : best;
    }
    return best;
}

bool tw_synchronize(const tw_synchronized *members, uint32_t count, tw_value max_difference, tw_table **out) {
    if (count == 0 || !members[0].table) {
        return count == 0;
    }
    tw_plan *plan = members[0].table->plan;
    tw_node **inputs = TW_BUILD_ARRAY(plan, tw_node *, count + 2);
    for (uint32_t index = 0; inputs && index < count; index++) {
        tw_column_list column = {0};
        bool is_sound = members[index].table &&
                        tw_build_column_list(members[index].table, &members[index].column, 1, &column) &&
                        check_member(&members[index], members, max_difference);
        tw_node *table = is_sound ? tw_build_guard(members[index].table, column, "a synchronized value") : NULL;
        inputs[1 + index] =
            table ? with_settings(tw_build_node(plan, TW_NODE_SCOUT, &table, 1, 0), &members[index], max_difference)
                  : NULL;
        if (!inputs[1 + index]) {
            return false;
        }
        out[index] = NULL;
    }
    for (uint32_t built = 0; inputs && built < count; built++) {
        uint32_t index = highest_without_pacer(members, count, out);
        inputs[0] = inputs[1 + index]->inputs[0];
        out[index] = with_settings(tw_build_node(plan, TW_NODE_PACER, inputs, 1 + count + (built > 0), 0),
                                   &members[index], max_difference);
        if (!out[index]) {
            return false;
        }
        out[index]->pace.member = index;
        out[index]->pace.member_count = count;
        inputs[1 + count] = out[index];
    }
    return inputs != NULL;
}
