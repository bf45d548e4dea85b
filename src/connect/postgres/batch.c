/* COPY can only insert. Other statements read their rows from a temporary table that COPY has filled, or, if there are
 * too few to repay making one, from parameters. */
#include "connect/postgres/batch.h"

#include "connect/postgres/binary.h"
#include "connect/sql/statements.h"

enum { KEPT_BYTES = 1 << 20, FEW_CELLS = 2048, FEW_BYTES = 1 << 20 };

#define STAGE "pg_temp._thalweg_stage"

typedef struct {
    bool deletes; /* Then its rows have only the key's cells. */
    uint64_t time, row_count;
    size_t start, end;
} step;

static uint32_t cell_count(const tw_sql_table *table, bool deletes) {
    return deletes ? table->options.key_count : table->column_count;
}

static uint32_t column_of_cell(const tw_sql_table *table, bool deletes, uint32_t cell) {
    return deletes ? table->options.key[cell] - 1 : cell;
}

void tw_pg_batch_free(tw_pg_batch *batch) {
    tw_buffer_free(&batch->bytes);
    tw_buffer_free(&batch->steps);
}

void tw_pg_batch_clear(tw_pg_batch *batch) {
    batch->bytes.size = batch->steps.size = 0;
    if (batch->bytes.capacity > KEPT_BYTES) {
        tw_pg_batch_free(batch);
    }
}

/* Adding */

/* An upsert may change a row only once, so a snapshot's commits have steps of their own. */
static step *step_for(tw_pg_batch *self, bool deletes, uint64_t time) {
    step *last = self->steps.size ? (step *)(self->steps.data + self->steps.size) - 1 : NULL;
    if (last && last->deletes == deletes && (last->time == time || !tw_sql_is_snapshot(self->table))) {
        return last;
    }
    step next = {deletes, time, 0, self->bytes.size, self->bytes.size};
    return tw_buffer_append(&self->steps, &next, sizeof next) == TW_OK
               ? (step *)(self->steps.data + self->steps.size) - 1
               : NULL;
}

tw_status tw_pg_batch_add(tw_pg_batch *batch, const tw_chunk *chunk, const tw_row *rows, uint32_t count, uint64_t time,
                          tw_worker *lead) {
    const tw_sql_table *table = batch->table;
    bool retracts = tw_weight_at(chunk, rows[0]) < 0;
    bool deletes = retracts && tw_sql_is_snapshot(table);
    uint32_t cells = cell_count(table, deletes);
    const tw_value own[] = {{TW_INT, .as_int = (int64_t)time}, {TW_INT, .as_int = retracts ? -1 : 1}};
    tw_pg_type *sent = TW_ARRAY(&lead->scratch, tw_pg_type, cells);
    step *current = step_for(batch, deletes, time);
    TW_TRY_ALLOC(sent && current);
    for (uint32_t cell = 0; cell < cells; cell++) {
        sent[cell] = tw_pg_sent_type(&batch->types[column_of_cell(table, deletes, cell)]);
    }
    for (const tw_row *row = rows; row < rows + count; row++) {
        TW_TRY(tw_pg_add_number(&batch->bytes, cells, 2));
        for (uint32_t cell = 0; cell < cells; cell++) {
            uint32_t column = column_of_cell(table, deletes, cell);
            tw_value value = column < table->field_count ? tw_value_at(&chunk->columns[1 + column], *row)
                                                         : own[column - table->field_count];
            const char *cause = NULL;
            tw_status status = tw_pg_add_value(&batch->bytes, &value, &sent[cell], &cause);
            TW_TRY(cause ? tw_fail(&lead->error, status,
                                   "its column '%s', of type %s, cannot take a value of type %s: %s",
                                   table->columns[column].name, sent[cell].name, tw_value_type_name(&value).text, cause)
                         : status);
        }
    }
    current->row_count += count;
    current->end = batch->bytes.size;
    return TW_OK;
}

/* Applying */

typedef struct {
    const tw_pg_batch *batch;
    const step *step;
    uint32_t cell_count;
    tw_pg_connection *connection;
    tw_buffer *sql;
} applying;

static const tw_pg_type *type_of_cell(const applying *job, uint32_t cell) {
    return &job->batch->types[column_of_cell(job->batch->table, job->step->deletes, cell)];
}

/* Ends the COPY statement that has been begun, and runs it. */
static tw_status copy_rows(const applying *job, tw_error *err) {
    static const char header[19] = "PGCOPY\n\377\r\n";
    tw_bytes rows = {job->batch->bytes.data + job->step->start, job->step->end - job->step->start};
    TW_TRY(tw_pg_run_text(job->connection, " FROM STDIN (FORMAT binary)", err));
    TW_TRY(tw_pg_put(job->connection, (tw_bytes){header, sizeof header}, err));
    TW_TRY(tw_pg_put(job->connection, rows, err));
    TW_TRY(tw_pg_put(job->connection, (tw_bytes){"\377\377", 2}, err));
    return tw_pg_put_end(job->connection, err);
}

static tw_status add_parameters(const applying *job) {
    uint32_t number = 0;
    for (uint64_t row = 0; row < job->step->row_count; row++) {
        for (uint32_t cell = 0; cell < job->cell_count; cell++) {
            const char *opening = row ? "), (" : "(VALUES (";
            TW_TRY(tw_buffer_print(job->sql, "%s$%u::%s", cell ? ", " : opening, ++number,
                                   tw_pg_sent_type(type_of_cell(job, cell)).base_name));
        }
    }
    return tw_buffer_print(job->sql, "))");
}

/* The columns of `s` are named as those of VALUES are. */
static tw_status add_source(const applying *job, bool is_staged) {
    TW_TRY(is_staged ? tw_buffer_print(job->sql, STAGE) : add_parameters(job));
    return tw_buffer_print(job->sql, " AS s");
}

static tw_status add_delete(const applying *job, bool is_staged) {
    const tw_sql_table *table = job->batch->table;
    TW_TRY(tw_buffer_print(job->sql, "DELETE FROM %s AS t USING ", job->connection->place->quoted_name));
    TW_TRY(add_source(job, is_staged));
    for (uint32_t cell = 0; cell < job->cell_count; cell++) {
        TW_TRY(tw_sql_add_name(job->sql, cell ? " AND t." : " WHERE t.",
                               table->columns[column_of_cell(table, true, cell)].name));
        /* The declared type rounds a key as it did when the row was inserted. */
        TW_TRY(tw_buffer_print(job->sql, " = s.column%u::%s", cell + 1, type_of_cell(job, cell)->name));
    }
    return TW_OK;
}

static tw_status add_insert(const applying *job, bool is_staged) {
    const tw_sql_table *table = job->batch->table;
    TW_TRY(tw_buffer_print(job->sql, "INSERT INTO %s", job->connection->place->quoted_name));
    TW_TRY(tw_sql_add_columns(job->sql, " ", table));
    for (uint32_t cell = 0; cell < job->cell_count; cell++) {
        /* A cast to the declared type would silently cut a long text short. */
        TW_TRY(tw_buffer_print(job->sql, "%ss.column%u::%s", cell ? ", " : " SELECT ", cell + 1,
                               type_of_cell(job, cell)->base_name));
    }
    TW_TRY(tw_buffer_print(job->sql, " FROM "));
    TW_TRY(add_source(job, is_staged));
    return tw_sql_is_snapshot(table) ? tw_sql_add_upsert_clause(job->sql, table) : TW_OK;
}

static tw_status apply_staged(const applying *job, tw_error *err) {
    for (uint32_t cell = 0; cell < job->cell_count; cell++) {
        TW_TRY(tw_buffer_print(job->sql, "%scolumn%u %s", cell ? ", " : "CREATE TEMPORARY TABLE " STAGE " (", cell + 1,
                               tw_pg_sent_type(type_of_cell(job, cell)).base_name));
    }
    TW_TRY(tw_buffer_print(job->sql, "); COPY " STAGE));
    TW_TRY(copy_rows(job, err));
    TW_TRY((job->step->deletes ? add_delete : add_insert)(job, true));
    return tw_pg_run_text(job->connection, "; DROP TABLE " STAGE, err);
}

static tw_status apply_bound(const applying *job, tw_error *err) {
    const char *values[FEW_CELLS];
    int sizes[FEW_CELLS];
    int formats[FEW_CELLS];
    int count = 0;
    const char *at = job->batch->bytes.data + job->step->start;
    for (uint64_t row = 0; row < job->step->row_count; row++) {
        at += sizeof(uint16_t);
        for (uint32_t cell = 0; cell < job->cell_count; cell++, count++) {
            uint32_t size = 0;
            memcpy(&size, at, sizeof size);
            values[count] = size == UINT32_MAX ? NULL : at + sizeof size;
            sizes[count] = values[count] ? (int)__builtin_bswap32(size) : 0;
            formats[count] = 1;
            at += sizeof size + sizes[count];
        }
    }
    TW_TRY((job->step->deletes ? add_delete : add_insert)(job, false));
    return tw_pg_run_with(job->connection, count, values, sizes, formats, err);
}

static tw_status apply_step(const applying *job, bool may_skip_staging, tw_error *err) {
    const tw_sql_table *table = job->batch->table;
    const char *name = job->connection->place->quoted_name;
    bool is_few = job->step->row_count * job->cell_count <= FEW_CELLS && job->step->end - job->step->start <= FEW_BYTES;
    bool is_direct = !tw_sql_is_snapshot(table) || (may_skip_staging && !is_few && !job->step->deletes);
    for (uint32_t cell = 0; cell < job->cell_count; cell++) {
        is_direct &= !tw_pg_is_cast(type_of_cell(job, cell));
    }
    if (is_direct && tw_sql_is_snapshot(table)) {
        TW_TRY(tw_buffer_print(job->sql, "SELECT FROM %s LIMIT 1", name));
        TW_TRY(tw_pg_run(job->connection, err));
        is_direct = tw_pg_row_count(job->connection) == 0;
    }
    if (!is_direct) {
        return is_few ? apply_bound(job, err) : apply_staged(job, err);
    }
    TW_TRY(tw_buffer_print(job->sql, "COPY %s", name));
    TW_TRY(tw_sql_add_columns(job->sql, " ", table));
    return copy_rows(job, err);
}

tw_status tw_pg_batch_apply(const tw_pg_batch *batch, tw_pg_connection *connection, bool may_skip_staging,
                            tw_error *err) {
    for (size_t at = 0; at < batch->steps.size; at += sizeof(step)) {
        const step *each = (const step *)(batch->steps.data + at);
        applying job = {batch, each, cell_count(batch->table, each->deletes), connection, &connection->sql};
        TW_TRY(apply_step(&job, may_skip_staging, err));
    }
    return TW_OK;
}
