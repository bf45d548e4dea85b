/* Times one-row commits through the C API: each is joined with stored rows, summed by group, and handed to a
 * subscriber. With `step`, each is a step instead, and the sums are kept in a readable table.
 *
 *     commit_latency [stored rows] [step] */
#include <pthread.h>

#include "latency.h"

enum { COMMITS = 200000, REGIONS = 50000 };

static tw_table *pairs_input(tw_plan *plan, const char *second_name, tw_input **input) {
    const tw_field fields[] = {{"customer", {.kind = TW_INT}}, {second_name, {.kind = TW_INT}}};
    return tw_read_input(plan, &(tw_input_options){.fields = fields, .field_count = 2, .is_append_only = true}, input);
}

static void push_pair(tw_input *input, int64_t first, int64_t second) {
    const tw_value values[] = {{.kind = TW_INT, .as_int = first}, {.kind = TW_INT, .as_int = second}};
    tw_error err;
    require(tw_input_push(input, &(tw_change){.values = values}, &err) == TW_OK, &err);
}

static tw_table *stepped_pairs(tw_plan *plan, const char *second_name, tw_stepped **input) {
    const tw_field fields[] = {{"customer", {.kind = TW_INT}}, {second_name, {.kind = TW_INT}}};
    return tw_read_steps(plan, &(tw_stepped_options){.fields = fields, .field_count = 2, .is_append_only = true},
                         input);
}

static void step_pair(tw_run *run, tw_stepped *input, int64_t first, int64_t second) {
    const tw_value values[] = {{.kind = TW_INT, .as_int = first}, {.kind = TW_INT, .as_int = second}};
    uint64_t time = 0;
    tw_error err;
    tw_step *step = tw_step_create(run, &err);
    require(step, &err);
    require(tw_step_add(step, input, values, false, &err) == TW_OK && tw_run_step(step, NULL, &time, &err) == TW_OK,
            &err);
}

int main(int argument_count, char **arguments) {
    int64_t stored_count = argument_count > 1 ? strtoll(arguments[1], NULL, 10) : 1000000;
    bool steps = argument_count > 2;
    tw_plan *plan = tw_plan_create();
    tw_stepped *stepped = NULL;
    tw_input *customers = NULL;
    tw_input *payments = NULL;
    const uint32_t customer = 1;
    tw_table *paid = steps ? stepped_pairs(plan, "amount", &stepped) : pairs_input(plan, "amount", &payments);
    tw_table *joined = tw_join(paid, pairs_input(plan, "region", &customers),
                               &(tw_join_options){.left_keys = &customer, .right_keys = &customer, .key_count = 1});
    const uint32_t region = 6;
    tw_expr *amount = tw_expr_named(joined, "amount");
    tw_reducer spent = {.name = "spent", .function = "sum", .arguments = &amount, .argument_count = 1};
    tw_table *totals =
        tw_group(joined, &(tw_group_options){.keys = &region, .key_count = 1, .reducers = &spent, .reducer_count = 1});
    int64_t answered_count = 0;
    tw_subscriber subscriber = {take_chunk, count_commit, .context = &answered_count, .wants_ids = true};
    require((steps ? tw_keep_readable(totals) != NULL : tw_subscribe(totals, &subscriber)) && stored_count > 0,
            tw_plan_error(plan));
    for (int64_t number = 0; number < stored_count; number++) {
        push_pair(customers, number, scrambled(number, REGIONS));
    }
    tw_input_close(customers);

    tw_run *run = NULL;
    tw_error err;
    pthread_t driver;
    require(tw_run_create(plan, NULL, &run, &err) == TW_OK, &err);
    require(pthread_create(&driver, NULL, drive, run) == 0, NULL);
    if (!steps) {
        tw_input_adopt_thread(payments);
    }
    static int64_t times_ns[COMMITS];
    for (int64_t commit = 0; commit < COMMITS; commit++) {
        int64_t start_ns = now_ns();
        if (steps) {
            step_pair(run, stepped, scrambled(commit, stored_count), 1 + (commit % 1000));
        } else {
            push_pair(payments, scrambled(commit, stored_count), 1 + (commit % 1000));
            require(tw_input_commit(payments) == TW_OK && answered_count == commit + 1, NULL);
        }
        times_ns[commit] = now_ns() - start_ns;
    }
    print_times(times_ns, COMMITS, run);

    tw_run_stop(run);
    pthread_join(driver, NULL);
    tw_run_destroy(run);
    tw_plan_destroy(plan);
    tw_input_release(customers);
    tw_input_release(payments);
    return 0;
}
