#include "column/scene.h"

#include <math.h>

#include "value/number.h"
#include "value/print.h"
#include "value/tuple.h"

enum { USUAL_ROW_BYTES = 256 };

static tw_status add_json(tw_builder *out, const tw_value *value);

static tw_status add_items(tw_builder *out, tw_bytes tuple) {
    TW_TRY(tw_builder_add_byte(out, '['));
    tw_value item;
    bool is_first = true;
    for (tw_tuple_cursor cursor = tw_tuple_open(tuple); tw_tuple_next(&cursor, &item); is_first = false) {
        TW_TRY(tw_builder_add_text(out, is_first ? "" : ","));
        TW_TRY(add_json(out, &item));
    }
    return tw_builder_add_byte(out, ']');
}

/* What JSON has no form for becomes its text. */
static tw_status add_json(tw_builder *out, const tw_value *value) {
    char room[64];
    if (value->kind == TW_NONE) {
        return tw_builder_add_text(out, "null");
    }
    if (value->kind == TW_BOOL) {
        return tw_builder_add_text(out, value->as_bool ? "true" : "false");
    }
    if (value->kind == TW_INT) {
        return tw_builder_add(out, room, (size_t)(tw_print_int(room, value->as_int) - room));
    }
    if (value->kind == TW_FLOAT && isfinite(value->as_float)) {
        return tw_builder_add(out, room, (size_t)(tw_print_float(room, value->as_float, TW_FLOAT_JSON) - room));
    }
    if (value->kind == TW_JSON) {
        return tw_builder_add(out, value->as_bytes.data, value->as_bytes.size);
    }
    if (value->kind == TW_TUPLE) {
        return add_items(out, value->as_bytes);
    }
    tw_builder text = tw_builder_make(room, sizeof room, out->arena);
    TW_TRY(tw_print_value(&text, value));
    return tw_builder_add_quoted(out, tw_builder_bytes(&text));
}

static bool has_value(const tw_scene *scene, const tw_chunk *chunk, uint32_t column) {
    return scene->is_observed[column] && chunk->columns[column].values;
}

/* Whether the id is there depends on what else the plan needs. An object can have a name only once. */
static bool is_shown(const tw_scene *scene, const tw_chunk *chunk, uint32_t column) {
    const char *name = scene->fields[column].name;
    bool is = has_value(scene, chunk, column) && strcmp(name, "id") != 0;
    for (uint32_t earlier = 0; is && earlier < column; earlier++) {
        is = !has_value(scene, chunk, earlier) || strcmp(scene->fields[earlier].name, name) != 0;
    }
    return is;
}

tw_status tw_row_as_json(const tw_scene *scene, const tw_chunk *chunk, uint32_t row, tw_arena *arena, tw_bytes *out) {
    tw_builder json;
    TW_TRY(tw_builder_open(&json, USUAL_ROW_BYTES, arena));
    TW_TRY(tw_builder_add_byte(&json, '{'));
    for (uint32_t column = 0; column < scene->field_count - scene->has_positions; column++) {
        if (is_shown(scene, chunk, column)) {
            const char *name = scene->fields[column].name;
            tw_value value = tw_column_get(&chunk->columns[column], row);
            TW_TRY(tw_builder_add_text(&json, tw_builder_bytes(&json).size > 1 ? "," : ""));
            TW_TRY(tw_builder_add_quoted(&json, (tw_bytes){name, strlen(name)}));
            TW_TRY(tw_builder_add_byte(&json, ':'));
            TW_TRY(add_json(&json, &value));
        }
    }
    TW_TRY(tw_builder_add_byte(&json, '}'));
    *out = tw_builder_bytes(&json);
    return TW_OK;
}

tw_status tw_describe_row(const tw_scene *scene, const tw_chunk *chunk, uint32_t row, tw_worker *worker,
                          tw_rejection *rejection) {
    rejection->is_unlisted = scene->follows_log;
    if (!chunk || scene->follows_log || !tw_workers_want_details(worker->all)) {
        return TW_OK;
    }
    uint32_t count = scene->field_count - scene->has_positions;
    if (scene->has_positions && scene->is_observed[count]) {
        rejection->position = tw_position_at(&chunk->columns[count], row);
    }
    return tw_row_as_json(scene, chunk, row, &worker->scratch, &rejection->row);
}

tw_status tw_report_row(const tw_scene *scene, const tw_chunk *chunk, uint32_t row, const char *column, tw_error *fault,
                        tw_worker *worker) {
    /* A retraction fails as its insertion did. */
    bool is_new = !chunk || tw_weight_at(chunk, row) > 0;
    tw_rejection rejection = {.reason = is_new ? TW_REASON_ERROR : TW_REASON_SEQUEL, .column = column};
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    TW_TRY(tw_describe_row(scene, is_new ? chunk : NULL, row, worker, &rejection));
    tw_status status = tw_workers_reject(worker->all, tw_current_meter(&worker->metering), fault, &rejection);
    tw_arena_rewind(&worker->scratch, mark);
    if (status != TW_OK) {
        worker->error = *fault;
    }
    return status;
}
