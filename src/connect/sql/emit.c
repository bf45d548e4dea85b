#include "connect/sql/emit.h"

#include <stdio.h>

#include "format/fault.h"
#include "format/spelling.h"
#include "value/id.h"
#include "value/print.h"

tw_status tw_sql_check_input(const tw_field *fields, uint32_t field_count, tw_column_list key, tw_error *err) {
    for (const tw_field *field = fields; field < fields + field_count; field++) {
        if (field->type.is_future || !tw_spelling_of(field->type.kind)) {
            return tw_fail(err, TW_BAD_TYPE, "column '%s' is of type %s, which cannot be read from a database",
                           field->name, tw_type_name(field->type).text);
        }
    }
    for (uint32_t index = 0; index < key.count; index++) {
        if (key.at[index] == 0 || key.at[index] > field_count) {
            return tw_fail(err, TW_BAD_VALUE, "the key has column %u, which is no field", key.at[index]);
        }
    }
    return TW_OK;
}

typedef struct {
    char text[160];
} cell_text;

static cell_text show_cell_at(tw_bytes row, uint32_t index) {
    tw_sql_take_cells(&row, index);
    tw_value cell = tw_sql_take_cell(&row);
    cell_text shown = {"NULL"};
    if (cell.kind == TW_INT) {
        *tw_print_int(shown.text, cell.as_int) = '\0';
    } else if (cell.kind == TW_FLOAT) {
        *tw_print_float(shown.text, cell.as_float, TW_FLOAT_SHORT) = '\0';
    } else if (cell.kind != TW_NONE) {
        (void)snprintf(shown.text, sizeof shown.text, "%s%s", cell.kind == TW_BYTES ? "the BLOB " : "",
                       tw_excerpt_of(cell.as_bytes).text);
    }
    return shown;
}

/* By its rowid, by its key, or else by its first cell. */
static tw_status describe_row(const tw_sql_emitter *self, tw_bytes row, tw_buffer *text) {
    if (self->has_rowid) {
        return tw_buffer_print(text, "rowid = %s", show_cell_at(row, self->field_count).text);
    }
    for (uint32_t index = 0; index < TW_MAX(self->key.count, 1); index++) {
        uint32_t field = self->key.count ? self->key.at[index] - 1 : 0;
        TW_TRY(tw_buffer_print(text, "%s%s = %s", index ? " and " : "", self->fields[field].name,
                               show_cell_at(row, field).text));
    }
    return TW_OK;
}

/* Its cells, with tabs between. */
static tw_status write_record(const tw_sql_emitter *self, tw_bytes row, tw_arena *scratch, tw_bytes *out) {
    tw_builder text;
    TW_TRY(tw_builder_open(&text, row.size + 1, scratch));
    for (uint32_t index = 0; index < self->field_count; index++) {
        tw_value cell = tw_sql_take_cell(&row);
        TW_TRY(tw_builder_add_text(&text, index ? "\t" : ""));
        TW_TRY(cell.kind == TW_NONE ? tw_builder_add_text(&text, "NULL") : tw_print_value(&text, &cell));
    }
    *out = tw_builder_bytes(&text);
    return TW_OK;
}

static tw_status report_cell(const tw_sql_emitter *self, tw_bytes row, uint32_t index, const tw_value *cell,
                             tw_position position, tw_worker *worker) {
    const tw_field *field = &self->fields[index];
    tw_rejection malformed = {TW_REASON_MALFORMED, position, .column = field->name};
    TW_TRY(tw_workers_want_details(worker->all) ? write_record(self, row, &worker->scratch, &malformed.row) : TW_OK);
    const char *wanted = cell->kind == TW_NONE ? NULL : self->cells->describe_wanted(cell, field->type.kind);
    tw_buffer place = tw_buffer_make(worker->scratch.memory);
    tw_status status = describe_row(self, row, &place);
    if (status == TW_OK) {
        status = tw_reject(worker, &malformed, self->source->origin, TW_BAD_INPUT,
                           "%s, table '%s', where %s, column '%s': %s is not %s%s", self->database, self->table_name,
                           place.data, field->name, show_cell_at(row, index).text, wanted ? wanted : "of type ",
                           wanted ? "" : tw_type_name(field->type).text);
    }
    tw_buffer_free(&place);
    return status;
}

/* `writers` has one for the id, and then one per field. */
static tw_status convert_row(const tw_sql_emitter *self, const tw_sql_rows *rows, tw_writer *writers, uint32_t at,
                             tw_position position, tw_worker *worker) {
    bool is_quiet = rows->are_retracted;
    position.number += at;
    tw_bytes row = rows->rows[at];
    tw_bytes rest = row;
    for (uint32_t index = 0; index < self->field_count; index++) {
        tw_value cell = tw_sql_take_cell(&rest);
        tw_value value;
        const tw_type *type = self->types ? &self->types[index] : &self->fields[index].type;
        tw_status status = self->cells->convert(&cell, type, &worker->scratch, &value);
        if (status == TW_BAD_VALUE) {
            value = (tw_value){.kind = TW_ERROR};
            status = is_quiet ? TW_OK : report_cell(self, row, index, &cell, position, worker);
            is_quiet |= tw_workers_bad_rows(worker->all) == TW_BAD_ROWS_REJECT;
        }
        TW_TRY(status);
        TW_TRY(tw_writer_borrow(&writers[1 + index], at, &value));
    }
    if (!self->wants_ids) {
        return TW_OK;
    }
    tw_id *id = (tw_id *)writers[0].values + at;
    if (self->has_rowid) {
        tw_value rowid = tw_sql_take_cell(&rest);
        return tw_id_of(&rowid, 1, id);
    }
    *id = tw_id_hash(row.data, row.size);
    if (rows->copies[at]) {
        *id = tw_id_hash((uint64_t[]){id->low, id->high, rows->copies[at]}, 3 * sizeof(uint64_t));
    }
    return TW_OK;
}

tw_status tw_sql_emit(void *context, const tw_sql_rows *rows, tw_worker *worker) {
    tw_sql_emitter *self = context;
    uint32_t count = rows->count;
    uint64_t earlier_count = atomic_fetch_add(&self->row_count, rows->are_retracted ? 0 : count);
    tw_position first = {TW_AT_ROW, .number = earlier_count + 1, .source = self->source->label};
    uint32_t column_count = 1 + self->field_count;
    tw_writer *writers = TW_ARRAY(&worker->scratch, tw_writer, column_count);
    tw_column *columns = TW_ARRAY(&worker->scratch, tw_column, column_count);
    int64_t *weights = TW_ARRAY(&worker->scratch, int64_t, count);
    TW_TRY_ALLOC(writers && columns && weights);
    TW_TRY(tw_writer_open(&writers[0], TW_POINTER, count, &worker->scratch));
    for (uint32_t column = 1; column < column_count; column++) {
        TW_TRY(tw_writer_open(&writers[column], self->fields[column - 1].type.kind, count, &worker->scratch));
    }
    for (uint32_t at = 0; at < count; at++) {
        TW_TRY(convert_row(self, rows, writers, at, first, worker));
        weights[at] = -1;
    }
    for (uint32_t column = 0; column < column_count; column++) {
        columns[column] = tw_writer_column(&writers[column]);
    }
    columns[0].values = self->wants_ids ? columns[0].values : NULL;
    tw_chunk chunk = {count, column_count, columns, rows->are_retracted ? weights : NULL};
    TW_TRY(self->source->wants_positions ? tw_add_row_numbers(&chunk, first, &worker->scratch) : TW_OK);
    return self->out.receive(self->out.context, &chunk, worker);
}
