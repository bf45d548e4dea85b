#include "connect/sqlite/writer.h"

#include "connect/sql/statements.h"
#include "connect/sqlite/cells.h"

/* Starting a statement costs more than a short row does. The bound on parameters is that of SQLite before 3.32. */
enum { MAX_STATEMENT_ROWS = 64, MAX_PARAMETERS = 999 };

static tw_status prepare_insert(tw_sqlite_writer *self, uint32_t row_count, sqlite3_stmt **out, tw_error *err) {
    tw_buffer *sql = &self->database->sql;
    TW_TRY(tw_sqlite_start_sql(self->database, "INSERT INTO "));
    TW_TRY(tw_sql_add_columns(sql, " ", self->table));
    for (uint32_t row = 0; row < row_count; row++) {
        TW_TRY(tw_buffer_print(sql, row ? "), (?" : " VALUES (?"));
        for (uint32_t column = 1; column < self->table->column_count; column++) {
            TW_TRY(tw_buffer_print(sql, ", ?"));
        }
    }
    TW_TRY(tw_buffer_print(sql, ")"));
    TW_TRY(tw_sql_is_snapshot(self->table) ? tw_sql_add_upsert_clause(sql, self->table) : TW_OK);
    return tw_sqlite_prepare(self->database, sql->data, out, err);
}

static tw_status prepare_delete(tw_sqlite_writer *self, tw_error *err) {
    const tw_sql_output *options = &self->table->options;
    tw_buffer *sql = &self->database->sql;
    TW_TRY(tw_sqlite_start_sql(self->database, "DELETE FROM "));
    for (uint32_t index = 0; index < options->key_count; index++) {
        /* With no table before it, the name of a column that has gone would be taken for a string. */
        TW_TRY(tw_sql_add_name(sql, index ? " AND t." : " AS t WHERE t.",
                               self->table->columns[options->key[index] - 1].name));
        TW_TRY(tw_buffer_print(sql, " = ?"));
    }
    return tw_sqlite_prepare(self->database, sql->data, &self->delete_one, err);
}

/* SQLite knows best whether a constraint fits the key, and says so when the upsert is prepared. */
static tw_status explain_refused_upsert(tw_sqlite_writer *self, tw_error *err) {
    tw_error cause = *err;
    tw_buffer *key = &self->database->sql;
    key->size = 0;
    TW_TRY(tw_sql_add_key(key, "", self->table));
    return tw_fail(err, TW_BAD_VALUE,
                   "a snapshot needs a PRIMARY KEY or a whole UNIQUE index on exactly %s. Add one, or pass "
                   "init_mode=\"replace\" (SQLite says: %s)",
                   key->data, cause.message);
}

tw_status tw_sqlite_writer_open(tw_sqlite_writer *writer, tw_sqlite_database *database, const tw_sql_table *table,
                                tw_error *err) {
    uint32_t fitting_rows = TW_MAX(MAX_PARAMETERS / table->column_count, 1);
    *writer = (tw_sqlite_writer){database, table, .many = TW_MIN(fitting_rows, MAX_STATEMENT_ROWS)};
    bool is_snapshot = tw_sql_is_snapshot(table);
    tw_status status = prepare_insert(writer, 1, &writer->insert_one, err);
    TW_TRY(status == TW_BAD_VALUE && is_snapshot ? explain_refused_upsert(writer, err) : status);
    TW_TRY(prepare_insert(writer, writer->many, &writer->insert_many, err));
    return is_snapshot ? prepare_delete(writer, err) : TW_OK;
}

void tw_sqlite_writer_close(tw_sqlite_writer *writer) {
    tw_sqlite_discard(&writer->insert_one);
    tw_sqlite_discard(&writer->insert_many);
    tw_sqlite_discard(&writer->delete_one);
}

typedef struct {
    const tw_sqlite_database *database;
    sqlite3_stmt *statement;
    int bound_count;
    tw_worker *lead;
} binding;

/* SQLite borrows the bytes. It would take a null pointer for NULL. */
static int bind_cell(sqlite3_stmt *statement, int position, const tw_value *cell) {
    switch (cell->kind) {
    case TW_INT:
        return tw_sqlite.bind_int64(statement, position, cell->as_int);
    case TW_FLOAT:
        return tw_sqlite.bind_double(statement, position, cell->as_float);
    case TW_STR:
        return tw_sqlite.bind_text64(statement, position, cell->as_bytes.size ? cell->as_bytes.data : "",
                                     cell->as_bytes.size, NULL, TW_SQLITE_UTF8);
    case TW_BYTES:
        return tw_sqlite.bind_blob64(statement, position, cell->as_bytes.size ? cell->as_bytes.data : "",
                                     cell->as_bytes.size, NULL);
    default:
        return tw_sqlite.bind_null(statement, position);
    }
}

static tw_status bind_next(binding *to, tw_value value) {
    TW_TRY(tw_sqlite_to_cell(&value, &to->lead->scratch));
    return tw_sqlite_check(to->database, bind_cell(to->statement, ++to->bound_count, &value), &to->lead->error);
}

static tw_status bind_row(binding *to, const tw_sql_table *table, const tw_chunk *chunk, tw_row row, uint64_t time) {
    for (uint32_t column = 1; column <= table->field_count; column++) {
        TW_TRY(bind_next(to, tw_value_at(&chunk->columns[column], row)));
    }
    if (table->column_count == table->field_count) {
        return TW_OK;
    }
    TW_TRY(bind_next(to, (tw_value){.kind = TW_INT, .as_int = (int64_t)time}));
    return bind_next(to, (tw_value){.kind = TW_INT, .as_int = tw_weight_at(chunk, row) < 0 ? -1 : 1});
}

static tw_status bind_key(binding *to, const tw_sql_output *options, const tw_chunk *chunk, tw_row row) {
    for (uint32_t index = 0; index < options->key_count; index++) {
        TW_TRY(bind_next(to, tw_value_at(&chunk->columns[options->key[index]], row)));
    }
    return TW_OK;
}

tw_status tw_sqlite_write(tw_sqlite_writer *writer, const tw_chunk *chunk, const tw_row *rows, uint32_t count,
                          uint64_t time, tw_worker *lead) {
    const tw_sql_table *table = writer->table;
    bool deletes = tw_sql_is_snapshot(table) && tw_weight_at(chunk, rows[0]) < 0;
    sqlite3_stmt *for_one = deletes ? writer->delete_one : writer->insert_one;
    for (uint32_t done = 0; done < count;) {
        bool takes_many = !deletes && count - done >= writer->many;
        binding to = {writer->database, takes_many ? writer->insert_many : for_one, 0, lead};
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        for (uint32_t end = done + (takes_many ? writer->many : 1); done < end; done++) {
            TW_TRY(deletes ? bind_key(&to, &table->options, chunk, rows[done])
                           : bind_row(&to, table, chunk, rows[done], time));
        }
        tw_status status = tw_sqlite_check(writer->database, tw_sqlite.step(to.statement), &lead->error);
        tw_sqlite.reset(to.statement);
        tw_arena_rewind(&lead->scratch, mark);
        TW_TRY(status);
    }
    return TW_OK;
}
