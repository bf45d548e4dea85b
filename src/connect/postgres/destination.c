#include "connect/postgres/destination.h"

#include "connect/postgres/catalog.h"
#include "connect/postgres/progress.h"
#include "connect/sql/statements.h"

tw_status tw_check_postgres_output(const tw_sql_output *output, const tw_field *fields, uint32_t field_count,
                                   tw_error *err) {
    enum { MAX_COLUMNS = 1600 };
    TW_TRY(tw_sql_check_output(output, fields, field_count, err));
    TW_TRY(tw_pg_check_name("table", output->table_name, err));
    if (field_count + tw_sql_own_column_count(output) > MAX_COLUMNS) {
        return tw_fail(err, TW_OVER_LIMIT, "a table in Postgres has at most %d columns", MAX_COLUMNS);
    }
    for (uint32_t index = 0; index < field_count; index++) {
        TW_TRY(tw_pg_check_name("column", fields[index].name, err));
    }
    return TW_OK;
}

static tw_status look_up(tw_pg_connection *connection, const tw_sql_table *table, tw_arena *arena, tw_pg_table *found,
                         tw_error *err) {
    tw_column_list key = {table->options.key, table->options.key_count};
    TW_TRY(tw_pg_look_up(connection, table->columns, key, arena, found, err));
    if (!found->oid) {
        return tw_sql_check_absent(table, err);
    }
    return tw_pg_is_table(found) ? TW_OK
                                 : tw_fail(err, TW_BAD_VALUE, "that is not a table, but such as a view or an index");
}

static tw_status check_creation(const tw_sql_table *table, tw_error *err) {
    for (const tw_field *field = table->columns; field < table->columns + table->field_count; field++) {
        if (!tw_pg_type_name(field->type)) {
            return tw_fail(err, TW_BAD_TYPE,
                           "Postgres has no type for column '%s', which is of type %s. Give it another type, such as "
                           "Json, or write to a table that exists",
                           field->name, tw_type_name(field->type).text);
        }
    }
    return TW_OK;
}

static tw_status refuse_key(const tw_sql_table *table, tw_memory *memory, tw_error *err) {
    tw_buffer key = tw_buffer_make(memory);
    tw_status status = tw_sql_add_key(&key, "", table);
    if (status == TW_OK) {
        status = tw_fail(err, TW_BAD_VALUE,
                         "a snapshot needs a PRIMARY KEY or a whole UNIQUE index on exactly %s, which is not "
                         "DEFERRABLE. Add one, or pass init_mode=\"replace\"",
                         key.data);
    }
    tw_buffer_free(&key);
    return status;
}

static tw_status check_existing(const tw_sql_table *table, const tw_pg_table *found, tw_memory *memory, tw_error *err) {
    bool is_snapshot = tw_sql_is_snapshot(table);
    TW_TRY(tw_sql_check_columns(table, found->columns, found->column_count, strcmp, err));
    for (const tw_field *column = table->columns; column < table->columns + table->column_count; column++) {
        const tw_pg_type *type = &tw_pg_column_called(found, column->name)->type;
        if (!tw_pg_can_write(type, column->type)) {
            return tw_fail(err, TW_BAD_TYPE, "its column '%s' is of type %s, which cannot take values of type %s",
                           column->name, type->name, tw_type_name(column->type).text);
        }
    }
    if (!found->may_insert || (is_snapshot && !(found->may_select && found->may_change))) {
        return tw_fail(err, TW_BAD_VALUE, "the user needs the right to %s",
                       is_snapshot ? "SELECT, INSERT, UPDATE and DELETE" : "INSERT");
    }
    return is_snapshot && !found->key_is_unique ? refuse_key(table, memory, err) : TW_OK;
}

tw_status tw_pg_check_destination(tw_pg_connection *connection, const tw_sql_table *table, tw_arena *arena,
                                  tw_error *err) {
    tw_pg_table found;
    TW_TRY(look_up(connection, table, arena, &found, err));
    bool is_kept = found.oid && table->options.init != TW_SQL_REPLACE;
    return is_kept ? check_existing(table, &found, arena->memory, err) : check_creation(table, err);
}

static tw_status create_table(tw_pg_connection *connection, const tw_sql_table *table, tw_error *err) {
    const char *name = connection->place->quoted_name;
    TW_TRY(check_creation(table, err));
    TW_TRY(table->options.init == TW_SQL_REPLACE ? tw_buffer_print(&connection->sql, "DROP TABLE IF EXISTS %s; ", name)
                                                 : TW_OK);
    TW_TRY(tw_buffer_print(&connection->sql, "CREATE TABLE %s", name));
    TW_TRY(tw_sql_add_definition(&connection->sql, table, tw_pg_type_name));
    return tw_pg_run(connection, err);
}

tw_status tw_pg_prepare_destination(tw_pg_connection *connection, const tw_sql_table *table,
                                    const tw_sink_history *history, tw_arena *arena, tw_pg_type *types,
                                    tw_sql_destination *out, tw_error *err) {
    /* The lock makes runs that start together take turns. */
    TW_TRY(tw_pg_add_text(&connection->sql,
                          "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('thalweg'), "
                          "hashtext(",
                          connection->place->quoted_name));
    TW_TRY(tw_pg_run_text(connection, "))", err));
    tw_pg_table found;
    tw_sql_progress progress = {0};
    bool must_create = false;
    TW_TRY(look_up(connection, table, arena, &found, err));
    TW_TRY(history ? tw_pg_load_progress(connection, history, &progress, err) : TW_OK);
    TW_TRY(tw_sql_resume(table, history, found.oid != 0, &progress, &must_create, err));
    if (must_create) {
        TW_TRY(create_table(connection, table, err));
        TW_TRY(look_up(connection, table, arena, &found, err));
    }
    TW_TRY(check_existing(table, &found, arena->memory, err));
    for (uint32_t index = 0; index < table->column_count; index++) {
        types[index] = tw_pg_column_called(&found, table->columns[index].name)->type;
    }
    /* A deletion could cascade along a foreign key. */
    *out = (tw_sql_destination){progress.next_time, found.unique_count > 1 && !found.is_referenced &&
                                                        found.column_count == table->column_count};
    TW_TRY(history ? tw_pg_store_progress(connection, history, out->next_time, &progress, err) : TW_OK);
    return tw_pg_run_text(connection, "COMMIT", err);
}
