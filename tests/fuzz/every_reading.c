#include "every_reading.h"

#include "api/digest.h"
#include "base/hash.h"
#include "files/folder.h"
#include "thalweg/shorthand.h"

typedef struct {
    tw_status status;
    digest rows;
    uint64_t faults; /* The sum of their messages' hashes, since threads report in any order. */
} reading;

static void note_fault(void *context, const tw_error *fault) {
    ((reading *)context)->faults += tw_hash_bytes(fault->message, strlen(fault->message));
}

static reading run_on(const tw_format *format, uint32_t thread_count, uint32_t chunk_rows) {
    reading result = {0};
    tw_plan *plan = tw_plan_create();
    digest_changes(tw_read_files(plan, &(tw_read_options){.path = "file", .format = *format}), &result.rows);
    tw_run_options options = {.thread_count = thread_count,
                              .chunk_rows = chunk_rows,
                              .continues_on_error = true,
                              .on_error = note_fault,
                              .context = &result};
    tw_error err = {0};
    result.status = tw_plan_run(plan, &options, &err);
    /* The one fault that no row can be set aside for. */
    assert_true(result.status == TW_OK || (result.status == TW_BAD_INPUT && strstr(err.message, "decimal_mark=")));
    tw_plan_destroy(plan);
    return result;
}

bool read_every_way(const tw_format *format, tw_bytes file) {
    decoding decoded = decode(format, file);
    decoding_free(&decoded);

    write_bytes("file", file);
    reading alone = run_on(format, 1, 0);
    reading shared = run_on(format, 3, 1); /* Small chunks also make the threads' ranges small. */
    assert_int_equal(shared.status, alone.status);
    if (alone.status != TW_OK) {
        return false;
    }
    assert_int_equal(shared.rows.all, alone.rows.all);
    assert_int_equal(shared.faults, alone.faults);
    return alone.rows.all && !alone.faults;
}
