#include "column/positions.h"

#include <inttypes.h>
#include <stdio.h>

/* The source and then `within` follow, each with its terminator, so a cell is never inline. This is part of the
 * stored format. */
typedef struct {
    uint64_t number;
    int32_t partition;
    uint32_t form;
} head;

static size_t size_of(const char *text) { return text ? strlen(text) : 0; }

static tw_status pack(const tw_position *position, tw_arena *arena, tw_bytes *out) {
    size_t source_size = size_of(position->source);
    size_t within_size = size_of(position->within);
    size_t size = sizeof(head) + source_size + within_size + 2;
    char *packed = tw_arena_alloc(arena, size);
    TW_TRY_ALLOC(packed);
    memcpy(packed, &(head){position->number, position->partition, position->form}, sizeof(head));
    memcpy(packed + sizeof(head), source_size ? position->source : "", source_size + 1);
    memcpy(packed + sizeof(head) + source_size + 1, within_size ? position->within : "", within_size + 1);
    *out = (tw_bytes){packed, size};
    return TW_OK;
}

static tw_position unpack(const char *packed) {
    head known;
    memcpy(&known, packed, sizeof known);
    const char *source = packed + sizeof known;
    const char *within = source + strlen(source) + 1;
    return (tw_position){(tw_position_form)known.form, known.partition, known.number, *source ? source : NULL,
                         *within ? within : NULL};
}

tw_position tw_position_at(const tw_column *column, uint32_t row) {
    return column->values && !tw_mark_at(column, row) ? unpack(((const tw_view *)column->values)[row].far.data)
                                                      : (tw_position){0};
}

tw_status tw_position_print(tw_builder *out, const tw_position *position) {
    const char *place = position->within ? position->within : position->source;
    char rest[64];
    if (position->form == TW_AT_OFFSET) {
        (void)snprintf(rest, sizeof rest, "partition %d, offset %" PRIu64, position->partition, position->number);
    } else {
        (void)snprintf(rest, sizeof rest, "%s %" PRIu64, position->form == TW_AT_LINE ? "line" : "row",
                       position->number);
    }
    TW_TRY(tw_builder_add_text(out, place ? place : ""));
    TW_TRY(tw_builder_add_text(out, place ? ", " : ""));
    return tw_builder_add_text(out, rest);
}

tw_status tw_add_positions(tw_chunk *chunk, tw_locate *locate, void *context, tw_arena *arena) {
    tw_column *columns = TW_ARRAY(arena, tw_column, chunk->column_count + 1);
    tw_view *views = TW_ARRAY(arena, tw_view, locate ? chunk->row_count : 0);
    TW_TRY_ALLOC(columns && views);
    memcpy(columns, chunk->columns, chunk->column_count * sizeof *columns);
    chunk->columns = columns;
    tw_column *added = &columns[chunk->column_count++];
    if (!locate) {
        return tw_column_repeat(TW_BYTES, &(tw_value){.kind = TW_NONE}, chunk->row_count, arena, added);
    }
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        tw_position position = locate(context, row);
        tw_bytes packed;
        TW_TRY(pack(&position, arena, &packed));
        views[row] = tw_view_of(packed.data, packed.size);
    }
    *added = (tw_column){TW_BYTES, views, NULL};
    return TW_OK;
}

static tw_position number_row(void *first, uint32_t row) {
    tw_position position = *(const tw_position *)first;
    position.number += row;
    return position;
}

tw_status tw_add_row_numbers(tw_chunk *chunk, tw_position first, tw_arena *arena) {
    return tw_add_positions(chunk, number_row, &first, arena);
}
