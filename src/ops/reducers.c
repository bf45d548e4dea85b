#include "ops/reducers.h"

#include "state/exact_sum.h"
#include "state/moments.h"
#include "value/order_key.h"

/* Choosing accumulators */

static const tw_accumulator *share(tw_reducers *self, tw_accumulator wanted) {
    bool can_share = wanted.kind != TW_ACCUMULATE_STATE && wanted.kind != TW_ACCUMULATE_BOOKMARK;
    for (const tw_accumulator *each = self->accumulators; each < self->accumulators + self->accumulator_count; each++) {
        if (can_share && each->kind == wanted.kind && each->limit == wanted.limit &&
            each->skips_nones == wanted.skips_nones && each->column_count == wanted.column_count &&
            (wanted.column_count == 0 ||
             memcmp(each->columns, wanted.columns, wanted.column_count * sizeof *wanted.columns) == 0)) {
            return each;
        }
    }
    self->accumulators[self->accumulator_count] = wanted;
    return &self->accumulators[self->accumulator_count++];
}

static const tw_accumulator *accumulator_for(tw_reducers *self, tw_accumulator_kind kind, tw_column_list columns,
                                             uint32_t limit) {
    tw_accumulator wanted = {.kind = kind, .columns = columns.at, .column_count = columns.count, .limit = limit};
    if (columns.count > 0) {
        wanted.type = self->op->node->inputs[0]->columns[*columns.at].type;
    }
    return share(self, wanted);
}

static const tw_accumulator *accumulator_of_numbers(tw_reducers *self, tw_accumulator_kind kind,
                                                    const uint32_t *column) {
    tw_type type = self->op->node->inputs[0]->columns[*column].type;
    return share(self, (tw_accumulator){.kind = kind,
                                        .type = tw_type_of(type.kind),
                                        .columns = column,
                                        .column_count = 1,
                                        .skips_nones = type.is_optional});
}

/* Then nothing has to be kept in order. */
static bool is_read_once(const tw_node *node) {
    return node->inputs[0]->facts.is_append_only && (node->facts.is_finite || node->group.is_transient);
}

static void plan_statistic(tw_reducers *all, tw_reduction *self) {
    const uint32_t *column = self->planned->arguments.at;
    if (self->planned->kind != TW_REDUCE_QUANTILE) {
        self->values = accumulator_of_numbers(all, TW_ACCUMULATE_MOMENTS, column);
    } else if (is_read_once(all->op->node)) {
        self->values = accumulator_of_numbers(all, TW_ACCUMULATE_PILE, column);
    } else {
        self->values = accumulator_of_numbers(all, TW_ACCUMULATE_ORDER, column);
        self->bookmark = accumulator_of_numbers(all, TW_ACCUMULATE_BOOKMARK, column);
    }
}

static tw_accumulator_kind sum_of(tw_kind kind) {
    if (tw_is_array(kind)) {
        return TW_ACCUMULATE_ARRAY_SUM;
    }
    return kind == TW_INT ? TW_ACCUMULATE_INT_SUM : TW_ACCUMULATE_FLOAT_SUM;
}

static tw_accumulator_kind accumulation_of(tw_reducer_kind kind, tw_kind argument, bool is_append_only) {
    switch (kind) {
    case TW_REDUCE_SUM:
    case TW_REDUCE_AVG:
        return sum_of(argument);
    case TW_REDUCE_MIN:
        return is_append_only ? TW_ACCUMULATE_LEAST : TW_ACCUMULATE_ORDER;
    case TW_REDUCE_MAX:
    case TW_REDUCE_UNIQUE:
        return is_append_only ? TW_ACCUMULATE_GREATEST : TW_ACCUMULATE_ORDER;
    case TW_REDUCE_EARLIEST:
        return TW_ACCUMULATE_LEAST;
    case TW_REDUCE_LATEST:
        return TW_ACCUMULATE_GREATEST;
    case TW_REDUCE_ESTIMATE:
        return TW_ACCUMULATE_SKETCH;
    case TW_REDUCE_STATEFUL:
        return TW_ACCUMULATE_STATE;
    default:
        return TW_ACCUMULATE_ORDER;
    }
}

static tw_reduction plan_reduction(tw_reducers *all, const tw_planned_reducer *planned) {
    const tw_node *input = all->op->node->inputs[0];
    bool has_errors = tw_workers_continue_on_error(all->op->circuit->workers);
    tw_reduction self = {.planned = planned};
    if (has_errors || planned->kind == TW_REDUCE_COUNT || planned->kind == TW_REDUCE_AVG) {
        self.count =
            accumulator_for(all, TW_ACCUMULATE_COUNT, has_errors ? planned->arguments : (tw_column_list){0}, 0);
    }
    if (planned->kind == TW_REDUCE_COUNT) {
        return self;
    }
    if (tw_is_statistic(planned->kind)) {
        plan_statistic(all, &self);
        return self;
    }
    if ((planned->kind == TW_REDUCE_TUPLE || planned->kind == TW_REDUCE_NDARRAY) && is_read_once(all->op->node)) {
        self.values = accumulator_for(all, TW_ACCUMULATE_BAG, planned->arguments, 0);
        return self;
    }
    tw_kind argument = input->columns[*planned->arguments.at].type.kind;
    bool is_append_only = input->facts.is_append_only;
    self.values = accumulator_for(all, accumulation_of(planned->kind, argument, is_append_only), planned->arguments,
                                  planned->limit);
    if (planned->kind == TW_REDUCE_UNIQUE) {
        self.least =
            accumulator_for(all, accumulation_of(TW_REDUCE_MIN, argument, is_append_only), planned->arguments, 0);
    }
    return self;
}

tw_status tw_reducers_init(tw_reducers *reducers, const tw_op *op, tw_key_table *table) {
    const tw_node *node = op->node;
    uint32_t key_count = node->group.keys.count;
    tw_column_list columns = op->observed;
    while (columns.count > 0 && *columns.at < key_count) {
        columns = (tw_column_list){columns.at + 1, columns.count - 1};
    }
    *reducers = (tw_reducers){.op = op,
                              .table = table,
                              .accumulators = TW_ARRAY(op->circuit->arena, tw_accumulator, (3 * columns.count) + 1),
                              .are_all_stateful = node->column_count > key_count,
                              .reductions = TW_ARRAY(op->circuit->arena, tw_reduction, columns.count),
                              .columns = columns};
    TW_TRY_ALLOC(reducers->accumulators && reducers->reductions);
    for (uint32_t column = key_count; column < node->column_count; column++) {
        bool is_stateful = node->group.reducers[column - key_count].kind == TW_REDUCE_STATEFUL;
        reducers->has_stateful |= is_stateful;
        reducers->are_all_stateful &= is_stateful;
    }
    if (!node->inputs[0]->facts.is_append_only || node->group.spreads_errors || node->group.is_kept) {
        reducers->row_count = accumulator_for(reducers, TW_ACCUMULATE_COUNT, (tw_column_list){0}, 0);
    }
    for (uint32_t index = 0; index < columns.count; index++) {
        reducers->reductions[index] = plan_reduction(reducers, &node->group.reducers[columns.at[index] - key_count]);
    }
    return TW_OK;
}

/* Reading results */

static int64_t count_in(const tw_accumulator *count, const tw_entry *group) {
    return *(const int64_t *)tw_accumulator_in(count, group);
}

bool tw_reduction_is_spoilt(const tw_reducers *all, const tw_reduction *self, const tw_entry *group) {
    if (self->count && all->op->node->group.spreads_errors) {
        return count_in(self->count, group) != count_in(all->row_count, group);
    }
    tw_reducer_kind kind = self->planned->kind;
    return self->count && kind != TW_REDUCE_COUNT && kind != TW_REDUCE_STATEFUL && count_in(self->count, group) <= 0;
}

static const char ABSENT_VALUE[] = "a value was retracted from a group that does not have it";

/* One group's result, or why it has none. */
typedef struct {
    tw_value value;
    const char *fault;
} outcome;

static tw_status refuse(outcome *out, tw_status status, const char *fault) {
    out->fault = fault;
    return status;
}

static tw_status read_sum(const tw_reduction *self, const tw_entry *group, tw_arena *scratch, outcome *out) {
    const void *state = tw_accumulator_in(self->values, group);
    int64_t divisor = self->planned->kind == TW_REDUCE_AVG ? count_in(self->count, group) : 0;
    tw_status status = TW_OK;
    if (self->values->kind == TW_ACCUMULATE_ARRAY_SUM) {
        status = tw_accumulated_array(self->values, group, divisor, scratch, &out->value);
    } else if (self->values->kind == TW_ACCUMULATE_INT_SUM && !divisor) {
        out->value = (tw_value){.kind = TW_INT, .as_int = (int64_t)*(const tw_int_sum *)state};
        status = out->value.as_int == *(const tw_int_sum *)state ? TW_OK : TW_OVERFLOW;
    } else {
        double sum = self->values->kind == TW_ACCUMULATE_INT_SUM ? (double)*(const tw_int_sum *)state
                                                                 : tw_exact_sum_value(state);
        out->value = (tw_value){.kind = TW_FLOAT, .as_float = divisor ? sum / (double)divisor : sum};
    }
    if (status == TW_BAD_VALUE) {
        return refuse(out, status, "cannot add up arrays whose shapes do not fit together");
    }
    return status == TW_OVERFLOW ? refuse(out, status, "integer overflow: a sum needs over 64 bits") : status;
}

static tw_status read_extreme(const tw_reduction *self, const tw_entry *group, outcome *out) {
    tw_reducer_kind kind = self->planned->kind;
    if (kind == TW_REDUCE_LATEST && tw_accumulator_has_had_retraction(self->values, group)) {
        return refuse(out, TW_BAD_VALUE, "`latest` cannot follow the retraction of a row");
    }
    out->value = tw_accumulated_extreme(self->values, group, kind != TW_REDUCE_MIN && kind != TW_REDUCE_EARLIEST);
    if (out->value.kind == TW_ERROR) {
        return refuse(out, TW_BAD_VALUE, ABSENT_VALUE);
    }
    bool is_ranked = self->planned->is_ranked;
    if (kind == TW_REDUCE_UNIQUE) {
        tw_value least = tw_accumulated_extreme(self->least, group, false);
        if (is_ranked ? tw_bytes_compare(tw_ranked_key(least.as_bytes), tw_ranked_key(out->value.as_bytes)) != 0
                      : !tw_value_same(&least, &out->value)) {
            return refuse(out, TW_BAD_VALUE, "`unique` met two different values in one group");
        }
    }
    out->value = is_ranked ? tw_ranked_value(out->value.as_bytes) : out->value;
    return TW_OK;
}

static tw_status read_estimate(const tw_reduction *self, const tw_entry *group, outcome *out) {
    out->value = (tw_value){.kind = TW_INT};
    return tw_accumulated_estimate(self->values, group, &out->value.as_int)
               ? TW_OK
               : refuse(out, TW_BAD_VALUE, "`count_distinct_approximate` cannot follow the retraction of a row");
}

static tw_status read_statistic(const tw_reduction *self, const tw_entry *group, tw_arena *scratch, outcome *out) {
    const tw_planned_reducer *planned = self->planned;
    tw_status status = TW_OK;
    if (planned->kind == TW_REDUCE_QUANTILE) {
        status = tw_accumulated_quantile(self->values, self->bookmark, group, planned->parameter, scratch, &out->value);
    } else {
        const tw_moments *moments = tw_accumulator_in(self->values, group);
        out->value =
            (tw_value){.kind = moments->count ? TW_FLOAT : TW_NONE,
                       .as_float = tw_moments_spread(moments, planned->parameter, planned->kind == TW_REDUCE_STDDEV)};
    }
    return status == TW_BAD_VALUE || (out->value.kind == TW_NONE && !self->values->skips_nones)
               ? refuse(out, TW_BAD_VALUE, ABSENT_VALUE)
               : status;
}

static tw_status read_result(const tw_reduction *self, const tw_entry *group, tw_kind kind, tw_arena *scratch,
                             outcome *out) {
    switch (self->planned->kind) {
    case TW_REDUCE_COUNT:
        out->value = (tw_value){.kind = TW_INT, .as_int = count_in(self->count, group)};
        return TW_OK;
    case TW_REDUCE_SUM:
    case TW_REDUCE_AVG:
        return read_sum(self, group, scratch, out);
    case TW_REDUCE_DISTINCT:
        out->value = (tw_value){.kind = TW_INT,
                                .as_int = (int64_t)((tw_ordered_index *)tw_accumulator_in(self->values, group))->size};
        return TW_OK;
    case TW_REDUCE_ESTIMATE:
        return read_estimate(self, group, out);
    case TW_REDUCE_VARIANCE:
    case TW_REDUCE_STDDEV:
    case TW_REDUCE_QUANTILE:
        return read_statistic(self, group, scratch, out);
    case TW_REDUCE_TUPLE:
    case TW_REDUCE_NDARRAY: {
        tw_status status = tw_collect(self, group, kind, scratch, &out->value);
        return status == TW_BAD_VALUE ? refuse(out, status, "`ndarray` needs numbers, or arrays or tuples of one shape")
                                      : status;
    }
    default:
        return read_extreme(self, group, out);
    }
}

static tw_status compute(const tw_reducers *all, const tw_reduction *self, tw_entry *const *groups, tw_writer *out,
                         tw_worker *worker) {
    bool has_words = tw_storage_of(out->kind) == TW_STORE_WORD;
    if (self->planned->kind != TW_REDUCE_COUNT && self->values->kind == TW_ACCUMULATE_ORDER) {
        tw_prefetch_orders(self->values, groups, out->capacity);
    }
    for (uint32_t row = 0; row < out->capacity; row++) {
        if (all->has_stateful && tw_reducers_row_count(all, groups[row]) == 0) {
            /* The group is kept only for its state, and nothing will show this cell. */
            memset((char *)out->values + ((size_t)row * tw_width_of(out->kind)), 0, tw_width_of(out->kind));
            continue;
        }
        outcome result = {.value.kind = TW_ERROR};
        tw_status status = tw_reduction_is_spoilt(all, self, groups[row])
                               ? TW_OK
                               : read_result(self, groups[row], out->kind, &worker->scratch, &result);
        if (result.fault) {
            status = tw_op_report(all->op, NULL, 0, worker, status, "%s", result.fault);
            result.value.kind = TW_ERROR;
        }
        TW_TRY(status);
        if (has_words && result.value.kind == out->kind) {
            ((int64_t *)out->values)[row] = result.value.as_int;
        } else {
            TW_TRY(tw_writer_set(out, row, &result.value));
        }
    }
    return TW_OK;
}

tw_status tw_reducers_compute(const tw_reducers *reducers, tw_entry *const *groups, uint32_t count, tw_column *columns,
                              tw_worker *worker) {
    for (uint32_t index = 0; index < reducers->columns.count; index++) {
        const tw_reduction *each = &reducers->reductions[index];
        uint32_t column = reducers->columns.at[index];
        tw_writer out;
        TW_TRY(tw_writer_open(&out, reducers->op->node->columns[column].type.kind, count, &worker->scratch));
        TW_TRY((each->planned->kind == TW_REDUCE_STATEFUL ? tw_advance_states : compute)(reducers, each, groups, &out,
                                                                                         worker));
        columns[column] = tw_writer_column(&out);
    }
    return TW_OK;
}
