/* The stateful reducer: a user's function of a group's state and its changes, called for many groups at once. */
#include "expr/evaluate.h"
#include "ops/reducers.h"
#include "value/order_key.h"
#include "value/tuple.h"

static tw_status append_change(void *context, const void *key, int64_t weight) {
    tw_buffer *out = context;
    tw_value parts[] = {tw_ranked_value(tw_view_bytes(key)), {.kind = TW_INT, .as_int = weight}};
    TW_TRY(tw_buffer_reserve(out, 1 + TW_TUPLE_HEADER_BYTES + tw_id_encoded_size(&parts[0]) +
                                      tw_id_encoded_size(&parts[1])));
    out->data[out->size] = TW_TUPLE;
    char *end = tw_id_encode(tw_id_encode(tw_tuple_begin(out->data + out->size + 1, 2), &parts[0]), &parts[1]);
    out->size = (size_t)(end - out->data);
    return TW_OK;
}

static tw_status write_changes(const tw_ordered_index *changes, tw_buffer *tuple, tw_writer *out, uint32_t row) {
    tuple->size = 0;
    TW_TRY(tw_save_word(tuple, changes->size));
    TW_TRY(tw_index_each(changes, tw_form(TW_STR), append_change, tuple));
    return tw_writer_set(out, row, &(tw_value){.kind = TW_TUPLE, .as_bytes = {tuple->data, tuple->size}});
}

static tw_status call_directly(tw_udf_runner *runner, tw_call *call) {
    (void)runner;
    return tw_call_udf(call, tw_all_rows(), call->row_count);
}

/* Lists the groups that have changes and no Error, and calls the function for them. */
static tw_status call_for_changed(const tw_reducers *all, const tw_reduction *self, tw_entry *const *groups,
                                  uint32_t count, tw_row *changed, tw_scope *scope, tw_column *results) {
    tw_arena *scratch = &scope->worker->scratch;
    tw_writer states;
    tw_writer changes;
    TW_TRY(tw_writer_open(&states, self->planned->udf->type.kind, count, scratch));
    TW_TRY(tw_writer_open(&changes, TW_TUPLE, count, scratch));
    tw_buffer tuple = tw_buffer_make(scratch->memory);
    tw_status status = TW_OK;
    for (uint32_t row = 0; row < count && status == TW_OK; row++) {
        tw_user_state *state = tw_accumulator_in(self->values, groups[row]);
        state->is_error |= tw_reduction_is_spoilt(all, self, groups[row]);
        if (state->changes.size > 0 && !state->is_error) {
            tw_value value = tw_cell_read(TW_ANY, &state->value);
            status = tw_writer_set(&states, scope->row_count, &value);
            status = status == TW_OK ? write_changes(&state->changes, &tuple, &changes, scope->row_count) : status;
            changed[scope->row_count++] = (tw_row)row;
        }
        tw_key_table_litter(all->table, groups[row], tw_index_clear(&state->changes, tw_form(TW_STR)));
    }
    tw_buffer_free(&tuple);
    if (status != TW_OK || scope->row_count == 0) {
        return status;
    }
    atomic_store_explicit(&all->op->circuit->has_called_back, true, memory_order_relaxed);
    tw_column arguments[] = {tw_writer_column(&states), tw_writer_column(&changes)};
    tw_scope called = *scope;
    called.chunk = &(tw_chunk){scope->row_count, 2, arguments, NULL};
    return tw_evaluate(self->planned->udf, &called, results);
}

static tw_status keep_state(tw_user_state *state, const tw_value *value, tw_key_table *table, const tw_entry *group) {
    tw_key_table_litter(table, group, tw_view_is_long(&state->value) ? state->value.far.size : 0);
    state->value = (tw_view){0};
    state->is_error = value->kind == TW_ERROR;
    return tw_is_mark(value->kind) ? TW_OK
                                   : tw_cell_write(TW_ANY, &state->value, value, &tw_partition_of(table, group)->arena);
}

tw_status tw_advance_states(const tw_reducers *all, const tw_reduction *self, tw_entry *const *groups, tw_writer *out,
                            tw_worker *worker) {
    tw_row *changed = TW_ARRAY(&worker->scratch, tw_row, out->capacity);
    TW_TRY_ALLOC(changed);
    tw_scope scope = {.worker = worker,
                      .udfs = &(tw_udf_runner){call_directly},
                      .scene = &(tw_scene){.follows_log = all->op->scene.follows_log}};
    tw_column results;
    TW_TRY(call_for_changed(all, self, groups, out->capacity, changed, &scope, &results));
    for (uint32_t at = 0; at < scope.row_count; at++) {
        tw_value value = tw_column_get(&results, at);
        tw_entry *group = groups[changed[at]];
        if (value.kind != TW_ERROR || !self->planned->outlives_failures) {
            TW_TRY(keep_state(tw_accumulator_in(self->values, group), &value, all->table, group));
        }
    }
    for (uint32_t row = 0; row < out->capacity; row++) {
        const tw_user_state *state = tw_accumulator_in(self->values, groups[row]);
        tw_value value = state->is_error ? (tw_value){.kind = TW_ERROR} : tw_cell_read(TW_ANY, &state->value);
        TW_TRY(tw_writer_set(out, row, &value));
    }
    return TW_OK;
}
