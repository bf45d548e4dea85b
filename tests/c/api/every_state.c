#include "api/every_state.h"

#include "api/pipeline.h"
#include "base/error.h"
#include "files/folder.h"

enum { KEY = 1, TIME, VALUE, SHARE, LABEL, IS_KEPT };
enum { FIELDS = IS_KEPT, UNIT_ROWS = 4 };

static void watch(life *self, tw_table *table) { digest_changes(table, &self->sinks[self->sink_count++]); }

/* Each life gives other results, so only a memo can retract them. */
static tw_status name_life(void *context, const tw_chunk *arguments, tw_results *results) {
    tw_value number = int_value(((const life *)context)->first_unit);
    for (uint32_t row = 0; row < arguments->row_count; row++) {
        TW_TRY(tw_results_set(results, row, &number));
    }
    return TW_OK;
}

static tw_status count_commits(void *context, const tw_chunk *arguments, tw_results *results) {
    (void)context;
    for (uint32_t row = 0; row < arguments->row_count; row++) {
        tw_value state = tw_column_get(&arguments->columns[0], row);
        tw_value count = int_value(state.kind == TW_INT ? state.as_int + 1 : 1);
        TW_TRY(tw_results_set(results, row, &count));
    }
    return TW_OK;
}

/* The plan */

static const uint32_t by_key = KEY;
static const tw_join_options on_key = {
    .kind = TW_JOIN_LEFT, .left_keys = &by_key, .right_keys = &by_key, .key_count = 1};

#define REDUCER(table, function_name, column)                                                                          \
    {.name = (function_name),                                                                                          \
     .function = (function_name),                                                                                      \
     .arguments = (tw_expr *[]){tw_expr_column(table, column)},                                                        \
     .argument_count = 1}

static tw_table *grouped(tw_table *table, const tw_reducer *reducers, uint32_t count) {
    return tw_group(table,
                    &(tw_group_options){.keys = &by_key, .key_count = 1, .reducers = reducers, .reducer_count = count});
}

static void add_groups(life *self, tw_table *rows) {
    watch(self, grouped(rows, (tw_reducer[]){REDUCER(rows, "median", VALUE), REDUCER(rows, "variance", SHARE)}, 2));
    const tw_reducer reducers[] = {REDUCER(rows, "sum", VALUE), REDUCER(rows, "avg", SHARE),
                                   REDUCER(rows, "min", LABEL), REDUCER(rows, "count_distinct", VALUE),
                                   REDUCER(rows, "tuple", VALUE)};
    watch(self, grouped(rows, reducers, 5));
    tw_table *stream = tw_changes(rows, true);
    tw_reducer of_stream[] = {REDUCER(stream, "stateful", VALUE), REDUCER(stream, "max", LABEL),
                              REDUCER(stream, "earliest", VALUE)};
    of_stream[0].udf =
        &(tw_udf){.call = count_commits, .type.kind = TW_INT, .fingerprint = 2, .is_deterministic = true};
    watch(self, grouped(stream, of_stream, 3));
    watch(self, tw_upserts(stream, FIELDS + 1));
}

/* Each key gets the least value of its own, and of the keys above it. */
static tw_table *least_above(tw_plan *plan, tw_table *rows) {
    tw_table *start =
        tw_select(rows, (tw_named_expr[]){{"key", tw_expr_column(rows, KEY)}, {"min", tw_expr_column(rows, VALUE)}}, 2);
    tw_table *variable = tw_loop_variable(start);
    tw_expr *below = CALL(plan, "//", tw_expr_column(variable, 1), tw_expr_constant(plan, int_value(2)));
    tw_table *moved = tw_select(variable, (tw_named_expr[]){{"key", below}, {"min", tw_expr_column(variable, 2)}}, 2);
    tw_table *both = tw_concat((tw_table *[]){start, moved}, 2);
    tw_table *next = grouped(both, &(tw_reducer)REDUCER(both, "min", 2), 1);
    tw_table *result = NULL;
    tw_loop(&(tw_loop_options){.variables = &variable, .nexts = &next, .count = 1}, &result);
    return result;
}

static void add_windows(life *self, tw_table *rows, tw_behavior behavior) {
    tw_window_shape shape = {.hop = int_value(4), .duration = int_value(8)};
    tw_session_options session = {
        .time = TIME, .instance = &by_key, .instance_count = 1, .max_gap = int_value(4), .behavior = behavior};
    tw_table *tables[] = {tw_windows(rows, TIME, &shape), tw_sessions(rows, &session)};
    for (int index = 0; index < 2; index++) {
        watch(self, tw_reduce_windows(tables[index], &(tw_window_options){
                                                         .shape = index ? NULL : &shape,
                                                         .start = FIELDS + 1,
                                                         .end = FIELDS + 2,
                                                         .session = FIELDS + 1,
                                                         .time = TIME,
                                                         .instance = KEY,
                                                         .has_instance = index,
                                                         .reducers = &(tw_reducer)REDUCER(tables[index], "sum", VALUE),
                                                         .reducer_count = 1,
                                                         .behavior = behavior}));
    }
}

static void add_operators_of_time(life *self, tw_table *rows, tw_table *kept) {
    tw_threshold threshold = {.time = TIME, .span = int_value(5)};
    watch(self, tw_delay_rows(rows, &threshold));
    watch(self, tw_hide_forgetting(tw_forget(rows, &threshold, true), true));
    add_windows(self, rows, (tw_behavior){0});
    add_windows(self, rows, (tw_behavior){.delay = int_value(3), .cutoff = int_value(6)});
    tw_timed_join_options join = {.join = on_key, .left_time = TIME, .right_time = TIME};
    watch(self, tw_asof_join(rows, kept, &join));
    join.lower = int_value(-6);
    join.upper = int_value(0);
    watch(self, tw_interval_join(rows, kept, &join));
}

static void build(life *self, tw_plan *plan, tw_input **input) {
    static const tw_field fields[] = {FIELD("key", TW_INT),     FIELD("time", TW_INT),  FIELD("value", TW_INT),
                                      FIELD("share", TW_FLOAT), FIELD("label", TW_STR), FIELD("is_kept", TW_BOOL)};
    static const tw_source_field name[] = {{.name = "key", .type.kind = TW_INT}, {.name = "name", .type.kind = TW_STR}};
    tw_table *rows =
        tw_read_input(plan,
                      &(tw_input_options){
                          .fields = fields, .field_count = FIELDS, .has_own_ids = true, .is_scripted = self->is_finite},
                      input);
    tw_table *names =
        tw_read_files(plan, &(tw_read_options){.path = "names.csv", .format = {.fields = name, .field_count = 2}});
    tw_table *kept = tw_filter(rows, tw_expr_column(rows, IS_KEPT));
    tw_udf udf = {.call = name_life, .context = self, .type.kind = TW_INT, .fingerprint = 1};
    tw_expr *label = tw_expr_column(rows, LABEL);
    tw_ordered_table by_value = {.table = rows, .order = (uint32_t[]){VALUE}};
    watch(self, tw_join(rows, names, &on_key));
    watch(self, tw_select(rows, &(tw_named_expr){"life", tw_expr_udf(plan, &udf, &label, 1)}, 1));
    /* Their own ids come from the clock. */
    tw_table *copies = tw_snapshots(tw_unique_ids(kept, &(tw_unique_options){.subject = "the rows"}));
    watch(self, tw_with_id(copies, CALL(plan, "pointer_from", tw_expr_column(copies, TIME))));
    watch(self, tw_neighbours(&(tw_neighbours_options){.rows = by_value, .candidates = by_value, .order_count = 1}));
    watch(self, tw_top_k(rows, &(tw_top_k_options){
                                   .count = 2, .order = &(tw_sort_column){.column = VALUE}, .order_count = 1}));
    watch(self, least_above(plan, rows));
    add_groups(self, rows);
    add_operators_of_time(self, rows, kept);
}

/* Running it */

static tw_status push(tw_input *input, int number, bool is_retraction, tw_error *err) {
    char label[32];
    (void)snprintf(label, sizeof label, number % 2 ? "%d" : "%d, too long to be inline", number);
    tw_value values[] = {int_value(number % 3),      int_value(number), int_value(100 - (number * 7 % 23)),
                         float_value(number / 10.0), str_value(label),  {.kind = TW_BOOL, .as_bool = number % 4 < 2}};
    tw_change change = {.values = values, .is_retraction = is_retraction};
    assert_ok(tw_id_of(&values[TIME - 1], 1, &change.id));
    return tw_input_push(input, &change, err);
}

static tw_status push_units(const life *self, tw_input *input, tw_error *err) {
    for (int unit = self->first_unit; unit < self->end_unit; unit++) {
        for (int row = 0; row < UNIT_ROWS; row++) {
            TW_TRY(push(input, (unit * UNIT_ROWS) + row, false, err));
        }
        if (!self->is_finite) {
            TW_TRY(unit >= 3 ? push(input, ((unit - 3) * UNIT_ROWS) + (unit % UNIT_ROWS), true, err) : TW_OK);
            TW_TRY(tw_input_commit(input));
        }
    }
    TW_TRY(self->is_finite ? tw_input_commit_at(input, 0) : TW_OK);
    (self->is_last ? tw_input_close : tw_input_abort)(input);
    return TW_OK;
}

tw_status live(life *self, const char *folder, tw_error *err) {
    tw_persistence persistence = {.folder = folder, .drops_history = true, .checkpoint_bytes = self->checkpoint_bytes};
    tw_run_options options = {.thread_count = self->chunk_rows ? 2 : 1,
                              .chunk_rows = self->chunk_rows,
                              .persistence = folder ? &persistence : NULL};
    write_in_place("names.csv", self->is_last ? "key,name\n0,zero\n2,two\n" : "key,name\n0,zero\n1,one\n");
    *err = (tw_error){0};
    tw_plan *plan = tw_plan_create();
    TW_TRY(tw_error_complete(err, plan ? TW_OK : TW_OUT_OF_MEMORY));
    tw_input *input = NULL;
    tw_run *run = NULL;
    build(self, plan, &input);
    tw_status status = input && self->is_finite ? push_units(self, input, err) : TW_OK;
    status = status == TW_OK ? tw_run_create(plan, &options, &run, err) : status;
    status = status == TW_OK && !self->is_finite ? push_units(self, input, err) : status;
    status = status == TW_OK ? tw_run_wait(run, err) : status;
    tw_run_destroy(run);
    tw_input_release(input);
    tw_plan_destroy(plan);
    return tw_error_complete(err, status);
}
