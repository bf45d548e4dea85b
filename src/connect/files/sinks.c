#include "connect/files/sinks.h"

#include <stdio.h>

tw_status tw_fail_to_create(const tw_sink *sink, tw_error *err) {
    return tw_fail_errno(err, "cannot create the output file %s", sink->path);
}

tw_status tw_check_sole_writer(const tw_sink *sink, const tw_place *place, tw_sink *const *earlier, uint32_t count,
                               tw_error *err) {
    for (uint32_t index = 0; index < count; index++) {
        tw_place other;
        if (earlier[index]->path && tw_path_place(earlier[index]->path, &other) && tw_is_same_place(place, &other)) {
            return tw_fail(err, TW_BAD_VALUE,
                           "cannot write to %s: an earlier output writes that file too, as %s, and their lines would "
                           "be mixed up. Give each a file of its own, or write one table made with concat_reindex",
                           sink->path, earlier[index]->path);
        }
    }
    return TW_OK;
}

tw_status tw_file_sink_create(const tw_write_options *options, const tw_field *fields, uint32_t field_count,
                              tw_arena *arena, tw_sink **out, tw_error *err) {
    if (!options->path || !options->path[0]) {
        return tw_fail(err, TW_BAD_VALUE, "the path to write to is empty");
    }
    bool is_parquet = options->format == TW_FORMAT_PARQUET;
    tw_sink_maker *make = is_parquet ? tw_part_sink_create : tw_log_sink_create;
    TW_TRY((options->is_snapshot ? tw_snapshot_sink_create : make)(options, fields, field_count, arena, out, err));
    size_t size = strlen(options->path) + sizeof "snapshot parquet:";
    char *destination = tw_arena_alloc(arena, size);
    (*out)->path = tw_arena_copy_text(arena, options->path);
    TW_TRY_ALLOC(destination && (*out)->path);
    const char *text_format = options->format == TW_FORMAT_CSV ? "csv" : "jsonl";
    (void)snprintf(destination, size, "%s%s:%s", options->is_snapshot ? "snapshot " : "",
                   is_parquet ? "parquet" : text_format, options->path);
    (*out)->destination = destination;
    (*out)->interval_ms = options->interval_ms;
    return TW_OK;
}
