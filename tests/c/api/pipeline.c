#include "api/pipeline.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static tw_value parse_value(const char *text, tw_kind kind) {
    if (strcmp(text, "None") == 0) {
        return (tw_value){.kind = TW_NONE};
    }
    if (kind == TW_INT) {
        return int_value(strtoll(text, NULL, 10));
    }
    return kind == TW_FLOAT ? float_value(strtod(text, NULL)) : str_value(text);
}

tw_table *scripted_table(tw_plan *plan, const tw_field *fields, uint32_t field_count, const char *script) {
    tw_input *input = NULL;
    tw_input_options options = {.fields = fields, .field_count = field_count, .has_own_ids = true, .is_scripted = true};
    tw_table *table = tw_read_input(plan, &options, &input);
    char *words = strdup(script);
    for (char *rest = words, *word; (word = strsep(&rest, " ")) != NULL && *word;) {
        if (*word == '@') {
            assert_ok(tw_input_commit_at(input, strtoull(word + 1, NULL, 10)));
            continue;
        }
        tw_value values[8];
        tw_change change = {.values = values, .is_retraction = *word++ == '-'};
        for (uint32_t index = 0; index < field_count; index++) {
            values[index] = parse_value(strsep(&word, ","), fields[index].type.kind);
        }
        tw_error err;
        assert_ok(tw_id_of(values, 1, &change.id));
        assert_ok(tw_input_push(input, &change, &err));
    }
    free(words);
    tw_input_close(input);
    tw_input_release(input);
    return table;
}

static void print_value(FILE *out, tw_value value) {
    if (value.kind == TW_INT) {
        (void)fprintf(out, "%" PRId64, value.as_int);
    } else if (value.kind == TW_FLOAT) {
        (void)fprintf(out, "%g", value.as_float);
    } else if (value.kind == TW_STR || value.kind == TW_JSON) {
        (void)fprintf(out, "%.*s", (int)value.as_bytes.size, value.as_bytes.data);
    } else if (value.kind == TW_BOOL) {
        (void)fputs(value.as_bool ? "True" : "False", out);
    } else if (value.kind == TW_POINTER) {
        char text[TW_ID_TEXT_BYTES];
        tw_id_print(value.as_id, text);
        (void)fprintf(out, "%.*s", TW_ID_TEXT_BYTES, text);
    } else {
        (void)fputs(value.kind == TW_NONE ? "None" : "Error", out);
    }
}

static tw_status note_chunk(void *context, const tw_chunk *chunk, uint64_t time) {
    (void)time;
    change_log *log = context;
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        int64_t weight = chunk->weights ? chunk->weights[row] : 1;
        for (int64_t copy = 0; copy < llabs(weight); copy++) {
            if (log->row_count >= sizeof log->rows / sizeof log->rows[0]) {
                return TW_OVER_LIMIT;
            }
            FILE *out = fmemopen(log->rows[log->row_count++], sizeof log->rows[0], "w");
            (void)fputc(weight < 0 ? '-' : '+', out);
            for (uint32_t column = 1; column < chunk->column_count; column++) {
                (void)fputs(column > 1 ? "," : "", out);
                print_value(out, tw_column_get(&chunk->columns[column], row));
            }
            (void)fclose(out);
        }
    }
    return TW_OK;
}

static int compare_rows(const void *left, const void *right) {
    const char *a = left;
    const char *b = right;
    return *a != *b ? *b - *a : strcmp(a, b);
}

static tw_status note_commit(void *context, uint64_t time) {
    change_log *log = context;
    qsort(log->rows, log->row_count, sizeof log->rows[0], compare_rows);
    FILE *out = fmemopen(log->text, sizeof log->text, "a");
    (void)fputs(*log->text ? " " : "", out);
    for (size_t index = 0; index < log->row_count; index++) {
        (void)fprintf(out, "%s ", log->rows[index]);
    }
    (void)fprintf(out, "@%" PRIu64, time);
    (void)fclose(out);
    log->row_count = 0;
    return TW_OK;
}

void record_changes(tw_table *table, change_log *log) {
    memset(log, 0, sizeof *log);
    tw_subscribe(table, &(tw_subscriber){
                            .on_chunk = note_chunk, .on_commit = note_commit, .context = log, .wants_errors = true});
}

tw_status run_plan(tw_plan *plan, const tw_run_options *options, tw_error *err) {
    return tw_plan_run(plan, options, err);
}

void expect_changes(tw_table *(*build)(tw_plan *plan), bool continues_on_error, const char *expected) {
    const tw_run_options settings[] = {
        {.thread_count = 1},
        {.thread_count = 3, .chunk_rows = 1},
        {.thread_count = 2, .chunk_rows = 2, .disabled_passes = TW_PASS_ALL},
    };
    for (size_t index = 0; index < sizeof settings / sizeof settings[0]; index++) {
        tw_run_options options = settings[index];
        options.continues_on_error = continues_on_error;
        tw_plan *plan = tw_plan_create();
        change_log log;
        record_changes(build(plan), &log);
        tw_error err;
        if (run_plan(plan, &options, &err) != TW_OK) {
            fail_msg("%s", err.message);
        }
        assert_string_equal(log.text, expected);
        tw_plan_destroy(plan);
    }
}
