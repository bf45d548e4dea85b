/* Times one-row commits through the C API into a variance, a median, the top 10 and a lag. Each commit retracts one of
 * the stored rows, or brings it back.
 *
 *     order_latency [stored rows] [groups] */
#include <pthread.h>
#include <string.h>

#include "latency.h"

enum { COMMITS = 100000, KEY = 1, VALUE = 2 };

static tw_table *build(tw_table *rows, const char *name) {
    const uint32_t key = KEY;
    const uint32_t value = VALUE;
    if (strcmp(name, "top_k") == 0) {
        tw_sort_column by = {.column = VALUE, .is_descending = true};
        return tw_top_k(rows, &(tw_top_k_options){10, &by, &key, 1, 1});
    }
    if (strcmp(name, "lag") == 0) {
        tw_ordered_table side = {rows, &key, &value};
        tw_table *pairs = tw_neighbours(&(tw_neighbours_options){side, side, 1, 1, 0});
        return tw_select(pairs, &(tw_named_expr){"lag", tw_expr_column(pairs, VALUE + 1 + VALUE)}, 1);
    }
    tw_expr *argument = tw_expr_column(rows, VALUE);
    tw_reducer reducer = {.name = name, .function = name, .arguments = &argument, .argument_count = 1};
    return tw_group(rows, &(tw_group_options){.keys = &key, .key_count = 1, .reducers = &reducer, .reducer_count = 1});
}

static void push_row(tw_input *input, int64_t number, int64_t group_count, bool is_retraction) {
    const tw_value values[] = {{.kind = TW_INT, .as_int = number % group_count},
                               {.kind = TW_FLOAT, .as_float = (double)scrambled(number, 1000000007) / 1000}};
    tw_change change = {.values = values, .is_retraction = is_retraction};
    tw_error err;
    require(tw_id_of(&(tw_value){.kind = TW_INT, .as_int = number}, 1, &change.id) == TW_OK, NULL);
    require(tw_input_push(input, &change, &err) == TW_OK, &err);
}

static void measure(const char *name, int64_t stored_count, int64_t group_count) {
    const tw_field fields[] = {{"key", {.kind = TW_INT}}, {"value", {.kind = TW_FLOAT}}};
    const tw_input_options options = {.fields = fields, .field_count = 2, .has_own_ids = true};
    tw_plan *plan = tw_plan_create();
    tw_input *changes = NULL;
    tw_table *rows = tw_read_input(plan, &options, &changes);
    int64_t answered_count = 0;
    tw_subscriber subscriber = {take_chunk, count_commit, .context = &answered_count, .wants_ids = true};
    require(tw_subscribe(build(rows, name), &subscriber), tw_plan_error(plan));

    tw_run *run = NULL;
    tw_error err;
    pthread_t driver;
    require(tw_run_create(plan, NULL, &run, &err) == TW_OK, &err);
    require(pthread_create(&driver, NULL, drive, run) == 0, NULL);
    tw_input_adopt_thread(changes);
    for (int64_t number = 0; number < stored_count; number++) {
        push_row(changes, number, group_count, false);
    }
    /* The answer shows that commits run inside the call. */
    require(tw_input_commit(changes) == TW_OK && answered_count == 1, NULL);
    static int64_t times_ns[COMMITS];
    for (int64_t commit = 0; commit < COMMITS; commit++) {
        int64_t start_ns = now_ns();
        push_row(changes, scrambled(commit / 2, stored_count), group_count, commit % 2 == 0);
        require(tw_input_commit(changes) == TW_OK, NULL);
        times_ns[commit] = now_ns() - start_ns;
    }
    printf("%-9s %6lld answers, ", name, (long long)answered_count);
    print_times(times_ns, COMMITS, run);

    tw_input_close(changes);
    pthread_join(driver, NULL);
    tw_run_destroy(run);
    tw_plan_destroy(plan);
    tw_input_release(changes);
}

int main(int argument_count, char **arguments) {
    int64_t stored_count = argument_count > 1 ? strtoll(arguments[1], NULL, 10) : 1000000;
    int64_t group_count = argument_count > 2 ? strtoll(arguments[2], NULL, 10) : 1000;
    require(stored_count > 0 && group_count > 0, NULL);
    const char *const names[] = {"variance", "median", "top_k", "lag"};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        measure(names[index], stored_count, group_count);
    }
    return 0;
}
