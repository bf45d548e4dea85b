#include "ops/op.h"

enum { ROWS_WORTH_TIMING = 256 };

__attribute__((noinline)) static void count_many_rows(tw_meter *meter, const tw_chunk *chunk, tw_worker *worker) {
    uint64_t retracted = 0;
    for (uint32_t row = 0; chunk->weights && row < chunk->row_count; row++) {
        retracted += (uint64_t)chunk->weights[row] >> 63;
    }
    tw_meter_add(meter, TW_COUNT_RETRACTED, retracted);
    tw_meter_add(meter, TW_COUNT_INSERTED, chunk->row_count - retracted);
    if (chunk->row_count >= ROWS_WORTH_TIMING) {
        tw_metering_time_all(&worker->metering);
    }
}

/* Only in a commit of a row or so is counting a noticeable part of the work. */
TW_INLINE void count_rows(tw_meter *meter, const tw_chunk *chunk, tw_worker *worker) {
    if (chunk->row_count > 1) {
        count_many_rows(meter, chunk, worker);
    } else if (chunk->weights && *chunk->weights < 0) {
        tw_meter_add(meter, TW_COUNT_RETRACTED, 1);
    } else {
        tw_meter_add(meter, TW_COUNT_INSERTED, 1);
    }
}

void tw_op_count_rows(const tw_op *op, const tw_chunk *chunk, tw_worker *worker) {
    count_rows(tw_op_meter(op, worker), chunk, worker);
}

size_t tw_op_state_bytes(const tw_op *op) {
    size_t size = op->derived_bytes;
    for (const tw_kept *kept = op->kept; kept; kept = kept->next) {
        size += kept->table ? tw_key_table_bytes(kept->table) : 0;
    }
    return size;
}

tw_status tw_emit(tw_op *op, const tw_chunk *chunk, tw_worker *worker) {
    TW_ASSERT(chunk->row_count > 0 && chunk->row_count <= TW_CHUNK_ROWS);
    TW_TRY(tw_check_cancelled(worker));
    count_rows(tw_op_meter(op, worker), chunk, worker);
    tw_meter *former = tw_current_meter(&worker->metering);
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    for (const tw_edge *edge = op->outputs; edge < op->outputs + op->output_count; edge++) {
        tw_switch_meter(&worker->metering, tw_op_meter(edge->op, worker));
        TW_TRY(edge->op->class->push(edge->op, edge->input, chunk, worker));
        tw_arena_rewind(&worker->scratch, mark);
    }
    tw_switch_meter(&worker->metering, former);
    return TW_OK;
}

tw_status tw_emit_rows(tw_op *op, const tw_chunk *chunk, const tw_row *rows, uint32_t count, tw_worker *worker) {
    tw_chunk chosen = *chunk;
    if (count == 0) {
        return TW_OK;
    }
    if (count < chunk->row_count) {
        TW_TRY(tw_chunk_gather(chunk, op->observed, rows, count, &worker->scratch, &chosen));
    }
    return tw_emit(op, &chosen, worker);
}

tw_status tw_retract(tw_op *op, const tw_chunk *chunk, tw_worker *worker) {
    tw_column weights;
    TW_TRY(tw_column_repeat(TW_INT, &(tw_value){.kind = TW_INT, .as_int = -1}, chunk->row_count, &worker->scratch,
                            &weights));
    return tw_emit(op, &(tw_chunk){chunk->row_count, chunk->column_count, chunk->columns, weights.values}, worker);
}

tw_status tw_pass_on(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    return tw_emit(op, chunk, worker);
}

static tw_status receive(void *op, const tw_chunk *chunk, tw_worker *worker) { return tw_emit(op, chunk, worker); }

tw_receiver tw_emitter(tw_op *op) { return (tw_receiver){receive, op}; }

static tw_status keep(tw_op *op, tw_kept kept) {
    kept.next = op->kept;
    kept.op = op;
    kept.number = op->kept ? op->kept->number + 1 : 0;
    op->kept = TW_COPY(op->circuit->arena, tw_kept, &kept, 1);
    return op->kept ? TW_OK : TW_OUT_OF_MEMORY;
}

tw_status tw_op_keeps(tw_op *op, tw_key_table *table) { return keep(op, (tw_kept){.table = table}); }

tw_status tw_op_keeps_unkeyed(tw_op *op, tw_key_table *table, tw_status (*sift)(const tw_kept *kept, tw_worker *lead)) {
    return keep(op, (tw_kept){.table = table, .is_unkeyed = true, .sift = sift});
}

tw_status tw_op_keeps_bytes(tw_op *op, void *bytes, size_t size) {
    return keep(op, (tw_kept){.bytes = bytes, .size = size});
}

tw_cell tw_op_cell(const tw_op *op, uint32_t column, tw_type type) {
    bool can_be_marked = tw_holds_none(type) || type.is_future || tw_workers_continue_on_error(op->circuit->workers);
    return (tw_cell){.column = column, .kind = type.kind, .can_be_marked = can_be_marked};
}

tw_status tw_op_layout(const tw_op *op, const tw_node *table, tw_column_list columns, bool is_canonical,
                       tw_layout *out) {
    tw_cell *cells = TW_ARRAY(op->circuit->arena, tw_cell, columns.count);
    TW_TRY_ALLOC(cells);
    for (uint32_t index = 0; index < columns.count; index++) {
        cells[index] = tw_op_cell(op, columns.at[index], table->columns[columns.at[index]].type);
    }
    *out = tw_layout_make(cells, columns.count, is_canonical);
    return TW_OK;
}

tw_status tw_op_shared_key(const tw_op *op, const tw_column_list keys[2], uint32_t input, tw_layout *out) {
    tw_cell *cells = TW_ARRAY(op->circuit->arena, tw_cell, keys[input].count);
    TW_TRY_ALLOC(cells);
    for (uint32_t index = 0; index < keys[input].count; index++) {
        tw_type first = op->node->inputs[0]->columns[keys[0].at[index]].type;
        tw_type second = op->node->inputs[1]->columns[keys[1].at[index]].type;
        cells[index] = tw_op_cell(op, keys[input].at[index], tw_holds_none(first) ? first : second);
    }
    *out = tw_layout_make(cells, keys[input].count, true);
    return TW_OK;
}

static const tw_cell *key_cell_of(const tw_layout *key, uint32_t column) {
    for (uint32_t index = 0; index < key->cell_count; index++) {
        if (key->cells[index].column == column) {
            return &key->cells[index];
        }
    }
    return NULL;
}

tw_status tw_op_stored_columns(const tw_op *op, const tw_node *table, const bool *is_wanted, const tw_layout *key,
                               uint32_t time, tw_stored_columns *out) {
    tw_cell *cells = TW_ARRAY(op->circuit->arena, tw_cell, table->column_count + 1);
    tw_cell *key_cells = TW_ARRAY(op->circuit->arena, tw_cell, key->cell_count);
    TW_TRY_ALLOC(cells && key_cells);
    uint32_t count = 0;
    bool reads_time = false;
    out->from_keys = (tw_layout){.cells = key_cells};
    for (uint32_t column = 0; column < table->column_count; column++) {
        tw_type type = table->columns[column].type;
        bool is_exact = is_wanted[column] && tw_survives_as_key(type.kind);
        if (is_exact && key_cell_of(key, column)) {
            key_cells[out->from_keys.cell_count++] = *key_cell_of(key, column);
        } else if (is_exact && column == time) {
            reads_time = true;
        } else if (is_wanted[column] && !tw_column_shifts(table, column)) {
            cells[count++] = tw_op_cell(op, column, type);
        }
    }
    out->from_rows = out->cells = tw_layout_make(cells, count, false);
    if (reads_time) {
        cells[out->from_rows.cell_count++] =
            (tw_cell){.column = time, .kind = table->columns[time].type.kind, .offset = out->cells.width};
    }
    return TW_OK;
}

tw_status tw_op_totals(const tw_op *op, const tw_node *table, tw_column_list columns, bool is_canonical,
                       tw_totals *out) {
    tw_layout row;
    TW_TRY(tw_op_layout(op, table, columns, is_canonical, &row));
    tw_totals_init(out, row, table->column_count, op->circuit->arena->memory);
    return TW_OK;
}

tw_status tw_op_agenda(tw_op *op, tw_column_list columns, bool is_canonical, tw_agenda *out) {
    tw_layout row;
    TW_TRY(tw_op_layout(op, op->node, columns, is_canonical, &row));
    tw_agenda_init(out, row, columns, op->node->column_count, op->circuit->arena->memory);
    op->agenda = out;
    return TW_OK;
}

tw_batch_shape tw_op_shape(const tw_op *op, const tw_node *table, tw_column_list columns) {
    return (tw_batch_shape){table->columns, table->column_count, columns, tw_workers_chunk_rows(op->circuit->workers)};
}

tw_status tw_op_blank_positions(const tw_op *op, tw_column *columns, uint32_t row_count, tw_arena *arena) {
    tw_planned_positions positions = op->node->positions;
    return positions.shift && op->node->is_observed[positions.column] && !columns[positions.column].values
               ? tw_column_repeat(TW_BYTES, &(tw_value){.kind = TW_NONE}, row_count, arena, &columns[positions.column])
               : TW_OK;
}

tw_status tw_op_report(const tw_op *op, const tw_chunk *chunk, uint32_t row, tw_worker *worker, tw_status status,
                       const char *format, ...) {
    tw_error fault;
    va_list arguments;
    va_start(arguments, format);
    tw_vfail(&fault, status, format, arguments);
    va_end(arguments);
    tw_error_set_origin(&fault, op->node->origin);
    return tw_report_row(&op->scene, chunk, row, NULL, &fault, worker);
}

tw_status tw_op_report_errors(const tw_op *op, const tw_chunk *chunk, tw_column_list columns, const char *subject,
                              const char *consequence, tw_worker *worker, uint8_t **has_error) {
    TW_TRY(tw_chunk_find_errors(chunk, columns, &worker->scratch, has_error));
    for (uint32_t row = 0; *has_error && row < chunk->row_count; row++) {
        if ((*has_error)[row]) {
            TW_TRY(tw_reject(worker, &(tw_rejection){.reason = TW_REASON_SEQUEL}, op->node->origin, TW_BAD_VALUE,
                             "%s is an Error, so %s", subject, consequence));
        }
    }
    return TW_OK;
}

tw_status tw_op_drop_errors(const tw_op *op, const tw_chunk *chunk, tw_column_list columns, const char *subject,
                            tw_worker *worker, tw_chunk *out) {
    uint8_t *has_error = NULL;
    TW_TRY(tw_op_report_errors(op, chunk, columns, subject, "the row is dropped", worker, &has_error));
    *out = *chunk;
    if (!has_error) {
        return TW_OK;
    }
    tw_row *rows = TW_ARRAY(&worker->scratch, tw_row, chunk->row_count);
    TW_TRY_ALLOC(rows);
    uint32_t count = tw_select_rows(has_error, chunk->row_count, false, rows);
    return tw_chunk_gather(chunk, op->observed, rows, count, &worker->scratch, out);
}
