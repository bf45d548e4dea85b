#include "connect/postgres/events.h"

/* An event is one of these in a byte, and then rows in the form of sql/rows.h. A new row's unchanged cells are
 * TW_PENDING. */
typedef enum {
    INSERT,    /* The row. */
    UPDATE,    /* The new row, which has the old one's key. */
    MOVE,      /* The old row, or only its key, and then the new one. */
    DELETE,    /* The old row, or only its key. */
    SCAN,      /* A size in 8 bytes, and then all rows. With none, it is a TRUNCATE. */
    SOME_ROWS, /* The same, but there may be others. */
} event_kind;

enum { MAX_COLUMNS = 1664 };

static tw_status add_kind(tw_buffer *events, event_kind kind) {
    return tw_buffer_append(events, &(char){(char)kind}, 1);
}

tw_status tw_pg_begin_scan_event(tw_buffer *events, bool removes, size_t *start) {
    TW_TRY(add_kind(events, removes ? SCAN : SOME_ROWS));
    *start = events->size;
    return tw_save_word(events, 0);
}

void tw_pg_end_scan_event(tw_buffer *events, size_t start) {
    tw_store_word(events->data + start, events->size - start - sizeof(uint64_t));
}

/* Translating */

tw_status tw_pg_translator_init(tw_pg_translator *translator, const tw_pg_input *input, const tw_pg_survey *survey,
                                tw_arena *arena) {
    *translator = (tw_pg_translator){input, survey, 0, TW_ARRAY(arena, uint32_t, MAX_COLUMNS),
                                     TW_ARRAY(arena, tw_value, input->field_count + 1)};
    return translator->field_at && translator->cells ? TW_OK : TW_OUT_OF_MEMORY;
}

static bool is_called(tw_bytes bytes, const char *name) {
    return tw_bytes_compare(bytes, (tw_bytes){name, strlen(name)}) == 0;
}

static bool is_key(const tw_pg_input *input, uint32_t field) {
    for (uint32_t index = 0; index < input->key.count; index++) {
        if (input->key.at[index] == field + 1) {
            return true;
        }
    }
    return false;
}

/* Whether rows that are so described have all fields, with their types, and will name their keys. */
static bool match_columns(tw_pg_translator *self, const tw_pgoutput_message *relation) {
    const tw_pg_input *input = self->input;
    tw_pgoutput_list columns = relation->items;
    bool needs_key = !input->is_append_only && !relation->has_full_identity;
    bool fits = columns.count <= MAX_COLUMNS && !(needs_key && input->key.count == 0);
    uint32_t found_count = 0;
    for (self->column_count = 0; fits && columns.count > 0; self->column_count++) {
        tw_pgoutput_column column = tw_pgoutput_take_column(&columns);
        uint32_t field = 0;
        while (field < input->field_count && !is_called(column.name, input->fields[field].name)) {
            field++;
        }
        self->field_at[self->column_count] = field;
        fits = !needs_key || column.is_identity == is_key(input, field);
        if (field < input->field_count) {
            const tw_pg_column *surveyed = self->survey->columns[field];
            fits &= column.type_oid == surveyed->type_oid && column.type_modifier == surveyed->type_modifier;
            found_count++;
        }
    }
    return fits && found_count == input->field_count;
}

static tw_status take_relation(tw_pg_translator *self, const tw_pgoutput_message *relation, tw_error *err) {
    const tw_pg_place *place = &self->input->place;
    bool has_oid = relation->relation == self->survey->table.oid;
    bool has_name =
        is_called(relation->schema_name, place->schema_name) && is_called(relation->table_name, place->table_name);
    if (has_oid != has_name || (has_oid && !match_columns(self, relation))) {
        return tw_fail(err, TW_BAD_STATE, "its definition has changed");
    }
    return TW_OK;
}

static tw_status add_row(const tw_pg_translator *self, tw_pgoutput_list row, tw_buffer *events, tw_error *err) {
    if (row.count != self->column_count || row.count == 0) {
        return tw_fail(err, TW_BAD_INPUT, "the server sent a row that differs from its description");
    }
    for (uint32_t column = 0; column < self->column_count; column++) {
        self->cells[self->field_at[column]] = tw_pgoutput_take_cell(&row);
    }
    for (uint32_t field = 0; field < self->input->field_count; field++) {
        TW_TRY(tw_sql_add_cell(events, &self->cells[field]));
    }
    return TW_OK;
}

static tw_status check_removal(const tw_pg_translator *self, const char *what, tw_error *err) {
    return self->input->is_append_only ? tw_fail(err, TW_BAD_INPUT, "it is read as append-only, but %s", what) : TW_OK;
}

static tw_status add_change(const tw_pg_translator *self, const tw_pgoutput_message *message, tw_buffer *events,
                            tw_error *err) {
    event_kind kind = INSERT;
    if (message->kind == TW_PGOUTPUT_DELETE) {
        kind = DELETE;
    } else if (message->kind == TW_PGOUTPUT_UPDATE) {
        kind = message->has_old ? MOVE : UPDATE;
    }
    TW_TRY(kind == INSERT ? TW_OK
                          : check_removal(self, kind == DELETE ? "a row was deleted" : "a row was updated", err));
    TW_TRY(add_kind(events, kind));
    TW_TRY(message->has_old ? add_row(self, message->old, events, err) : TW_OK);
    return kind == DELETE ? TW_OK : add_row(self, message->items, events, err);
}

static tw_status add_truncation(const tw_pg_translator *self, tw_pgoutput_list relations, tw_buffer *events,
                                tw_error *err) {
    while (relations.count > 0) {
        if (tw_pgoutput_take_relation(&relations) == self->survey->table.oid) {
            TW_TRY(check_removal(self, "it was truncated", err));
            return tw_pg_begin_scan_event(events, true, &(size_t){0});
        }
    }
    return TW_OK;
}

tw_status tw_pg_translate(tw_pg_translator *translator, const tw_pgoutput_message *message, tw_buffer *events,
                          tw_error *err) {
    switch (message->kind) {
    case TW_PGOUTPUT_RELATION:
        return take_relation(translator, message, err);
    case TW_PGOUTPUT_TRUNCATE:
        return add_truncation(translator, message->items, events, err);
    case TW_PGOUTPUT_INSERT:
    case TW_PGOUTPUT_UPDATE:
    case TW_PGOUTPUT_DELETE:
        return message->relation == translator->survey->table.oid ? add_change(translator, message, events, err)
                                                                  : TW_OK;
    default:
        return TW_OK;
    }
}

/* Applying */

/* Takes the cells that have not changed from the old row. */
static tw_status complete_row(tw_bytes *row, tw_bytes old, tw_arena *scratch) {
    char *start = tw_arena_alloc(scratch, row->size + old.size);
    TW_TRY_ALLOC(start);
    char *end = start;
    while (row->size > 0) {
        tw_bytes cell = tw_sql_take_cells(row, 1);
        tw_bytes old_cell = tw_sql_take_cells(&old, 1);
        cell = cell.data[0] == TW_PENDING ? old_cell : cell;
        end = (char *)memcpy(end, cell.data, cell.size) + cell.size;
    }
    *row = (tw_bytes){start, (size_t)(end - start)};
    return TW_OK;
}

static tw_status apply_change(tw_pg_reader *reader, event_kind kind, tw_bytes *events, bool *is_astray,
                              tw_arena *scratch) {
    tw_bytes first = tw_sql_take_cells(events, reader->input.field_count);
    tw_bytes row = kind == MOVE ? tw_sql_take_cells(events, reader->input.field_count) : first;
    if (kind != INSERT) {
        tw_bytes old;
        TW_TRY(tw_sql_replica_remove(&reader->replica, first, scratch, &old));
        *is_astray |= !old.data;
        if (!old.data || kind == DELETE) {
            return TW_OK;
        }
        TW_TRY(complete_row(&row, old, scratch));
    }
    return tw_sql_replica_add(&reader->replica, row, scratch);
}

static tw_status apply_scan(tw_pg_reader *reader, event_kind kind, tw_bytes *events, tw_worker *lead) {
    tw_bytes rows = {events->data + sizeof(uint64_t), tw_load_word(events->data)};
    *events = (tw_bytes){rows.data + rows.size, events->size - sizeof(uint64_t) - rows.size};
    tw_sql_replica_begin_scan(&reader->replica);
    TW_TRY(tw_sql_replica_see(&reader->replica, rows, reader->input.field_count, lead));
    return kind == SCAN ? tw_pg_reader_end_scan(reader, lead) : TW_OK;
}

tw_status tw_pg_apply_events(tw_pg_reader *reader, tw_bytes events, bool *is_astray, tw_worker *lead) {
    for (uint32_t count = 1; events.size > 0; count++) {
        event_kind kind = (event_kind)events.data[0];
        events = (tw_bytes){events.data + 1, events.size - 1};
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        TW_TRY(kind >= SCAN ? apply_scan(reader, kind, &events, lead)
                            : apply_change(reader, kind, &events, is_astray, &lead->scratch));
        tw_arena_rewind(&lead->scratch, mark);
        TW_TRY(count % TW_CHUNK_ROWS ? TW_OK : tw_check_cancelled(lead));
    }
    return TW_OK;
}
