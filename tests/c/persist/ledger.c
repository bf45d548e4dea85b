#include "persist/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "api/pipeline.h"
#include "base/error.h"
#include "files/folder.h"

enum { KEYS = 3, UNITS_PER_PHASE = 2, LARGE_UNIT = 3, LARGE_NOTE_BYTES = 70 << 10, MAX_TOTAL = 512 };

static const int LAST_PRICES[KEYS] = {13, 17, 11};

void ledger_begin(void) {
    write_in_place(LEDGER_OUTPUT, "");
    remove_all("ledger");
}

void ledger_edit_prices(int phase) {
    static const char *const first[] = {"key,price\n0,2\n", "key,price\n0,2\n1,3\n", "key,price\n1,17\n"};
    static const char *const second[] = {"key,price\n2,5\n", "key,price\n2,11\n", "key,price\n2,11\n0,13\n"};
    replace_whole("ledger/prices/a.csv", first[phase]);
    replace_whole("ledger/prices/b.csv", second[phase]);
}

static void build(const ledger *settings, tw_plan *plan, tw_input **input) {
    static const tw_field sale[] = {FIELD("key", TW_INT), FIELD("amount", TW_INT), FIELD("note", TW_STR)};
    static const tw_source_field price[] = {{.name = "key", .type.kind = TW_INT},
                                            {.name = "price", .type.kind = TW_INT}};
    tw_table *sales = tw_read_input(plan, &(tw_input_options){.fields = sale, .field_count = 3}, input);
    tw_table *prices =
        tw_read_files(plan, &(tw_read_options){.path = "ledger/prices", .format = {.fields = price, .field_count = 2}});
    tw_table *pairs = tw_join_on(sales, prices, TW_JOIN_INNER, "key");
    tw_expr *worth = TW_CALL(plan, "*", tw_expr_named(pairs, "amount"), tw_expr_named(pairs, "price"));
    worth = settings->is_changed ? TW_CALL(plan, "abs", worth) : worth;
    tw_reducer total = {.name = "total", .function = "sum", .arguments = &worth, .argument_count = 1};
    tw_group_options by_key = {.keys = (uint32_t[]){2}, .key_count = 1, .reducers = &total, .reducer_count = 1};
    tw_write_file(tw_group(pairs, &by_key), &(tw_write_options){.path = LEDGER_OUTPUT});
}

/* Units count from 1, and each sells that many of every key. An offset is the last unit. */
static tw_status push_sales(tw_input *input, int phase, tw_error *err) {
    static const char note[LARGE_NOTE_BYTES]; /* It sends its unit to a data file. */
    tw_bytes stored = tw_input_stored_offset(input);
    for (char unit = stored.data ? stored.data[0] : 0; unit++ < (phase + 1) * UNITS_PER_PHASE;) {
        for (int key = 0; key < KEYS; key++) {
            tw_bytes text = {note, unit == LARGE_UNIT && key == 0 ? sizeof note : 0};
            tw_value values[] = {int_value(key), int_value(unit), {.kind = TW_STR, .as_bytes = text}};
            TW_TRY(tw_input_push(input, &(tw_change){.values = values}, err));
        }
        TW_TRY(tw_error_complete(err, tw_input_set_offset(input, (tw_bytes){&unit, 1})));
        TW_TRY(tw_error_complete(err, tw_input_commit(input)));
    }
    return TW_OK;
}

tw_status ledger_run(const ledger *settings, int phase, tw_error *err) {
    *err = (tw_error){0};
    tw_plan *plan = tw_plan_create();
    TW_TRY(tw_error_complete(err, plan ? TW_OK : TW_OUT_OF_MEMORY));
    tw_input *input = NULL;
    tw_run *run = NULL;
    build(settings, plan, &input);
    tw_persistence persistence = settings->persistence;
    persistence.folder = LEDGER_FOLDER;
    tw_status status =
        tw_run_create(plan, &(tw_run_options){.thread_count = 1, .persistence = &persistence}, &run, err);
    status = status == TW_OK ? push_sales(input, phase, err) : status;
    if (status == TW_OK) {
        (settings->is_cut_short ? tw_input_abort : tw_input_close)(input);
        status = tw_run_wait(run, err);
    }
    tw_run_destroy(run);
    tw_input_release(input);
    tw_plan_destroy(plan);
    return settings->is_cut_short && status == TW_CALLBACK_FAILED ? TW_OK : status;
}

static long take_number(char **text) { return strtol(*text + strcspn(*text, "-0123456789"), text, 10); }

void ledger_check_output(void) {
    enum { UNITS = LEDGER_PHASES * UNITS_PER_PHASE, SOLD = UNITS * (UNITS + 1) / 2 };
    long weights[KEYS][MAX_TOTAL] = {0};
    char *text = read_all(LEDGER_OUTPUT);
    for (char *at = strchr(text, '\n'); at && at[1]; at = strchr(at, '\n')) {
        long key = take_number(&at);
        long total = take_number(&at);
        assert_in_range(key, 0, KEYS - 1);
        assert_in_range(total, 0, MAX_TOTAL - 1);
        take_number(&at); /* The time. */
        weights[key][total] += take_number(&at);
    }
    for (int key = 0; key < KEYS; key++) {
        for (int total = 0; total < MAX_TOTAL; total++) {
            if (weights[key][total] != (total == SOLD * LAST_PRICES[key])) {
                fail_msg("key %d has the total %d %ld times, in:\n%s", key, total, weights[key][total], text);
            }
        }
    }
    free(text);
}
