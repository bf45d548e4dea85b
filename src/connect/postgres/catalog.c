#include "connect/postgres/catalog.h"

static tw_status find_table(tw_pg_connection *connection, tw_pg_table *out, tw_error *err) {
    TW_TRY(tw_pg_add_text(&connection->sql,
                          "SELECT oid, relkind, relreplident, has_any_column_privilege(oid, 'SELECT'),"
                          " has_any_column_privilege(oid, 'INSERT'),"
                          " has_any_column_privilege(oid, 'UPDATE') AND has_table_privilege(oid, 'DELETE'),"
                          " EXISTS (SELECT FROM pg_constraint WHERE confrelid = c.oid)"
                          " FROM pg_class AS c WHERE oid = to_regclass(",
                          connection->place->quoted_name));
    TW_TRY(tw_pg_run_text(connection, ")", err));
    if (tw_pg_row_count(connection) > 0) {
        *out = (tw_pg_table){.oid = (uint32_t)tw_pg_int_at(connection, 0, 0),
                             .kind = tw_pg_text_at(connection, 0, 1)[0],
                             .replica_identity = tw_pg_text_at(connection, 0, 2)[0],
                             .may_select = tw_pg_bool_at(connection, 0, 3),
                             .may_insert = tw_pg_bool_at(connection, 0, 4),
                             .may_change = tw_pg_bool_at(connection, 0, 5),
                             .is_referenced = tw_pg_bool_at(connection, 0, 6)};
    }
    return TW_OK;
}

static tw_status read_column(const tw_pg_connection *connection, int row, tw_arena *arena, tw_sql_column *column,
                             tw_pg_column *details) {
    bool is_computed = tw_pg_bool_at(connection, row, 3);
    *column = (tw_sql_column){tw_arena_copy_text(arena, tw_pg_text_at(connection, row, 0)),
                              .refuses_null = tw_pg_bool_at(connection, row, 1),
                              .has_default = tw_pg_bool_at(connection, row, 2),
                              .is_generated = is_computed || tw_pg_bool_at(connection, row, 4)};
    tw_pg_type type = {.is_array = tw_pg_bool_at(connection, row, 5),
                       .element_oid = (uint32_t)tw_pg_int_at(connection, row, 6),
                       .name = tw_arena_copy_text(arena, tw_pg_text_at(connection, row, 8)),
                       .base_name = tw_arena_copy_text(arena, tw_pg_text_at(connection, row, 9))};
    type.form = tw_pg_form_of(type.element_oid, tw_pg_text_at(connection, row, 7));
    if (type.form == TW_PG_VECTOR) {
        type.form = type.is_array ? TW_PG_OTHER : TW_PG_VECTOR;
        type.is_array = true;
    }
    *details =
        (tw_pg_column){type, (uint32_t)tw_pg_int_at(connection, row, 10), (int32_t)tw_pg_int_at(connection, row, 11),
                       is_computed, (uint64_t)tw_pg_int_at(connection, row, 12)};
    return column->name && type.name && type.base_name ? TW_OK : TW_OUT_OF_MEMORY;
}

static tw_status find_columns(tw_pg_connection *connection, tw_arena *arena, tw_pg_table *out, tw_error *err) {
    TW_TRY(tw_buffer_print(
        &connection->sql,
        "WITH RECURSIVE base(attrelid, attnum, type) AS ("
        " SELECT attrelid, attnum, atttypid FROM pg_attribute WHERE attrelid = %u AND attnum > 0 AND NOT attisdropped"
        " UNION ALL SELECT attrelid, attnum, typbasetype FROM base JOIN pg_type ON oid = type WHERE typtype = 'd')"
        " SELECT attname, attnotnull, atthasdef OR attidentity <> '' OR declared.typdefault IS NOT NULL,"
        " attgenerated <> '', attidentity = 'a', whole.oid <> element.oid, element.oid, element.typname,"
        " format_type(atttypid, atttypmod), format_type(whole.oid, -1), atttypid, atttypmod, a.xmin"
        " FROM base JOIN pg_attribute AS a USING (attrelid, attnum)"
        " JOIN pg_type AS declared ON declared.oid = atttypid"
        " JOIN pg_type AS whole ON whole.oid = type AND whole.typtype <> 'd'"
        " JOIN pg_type AS element ON element.oid = CASE whole.typcategory WHEN 'A' THEN whole.typelem ELSE type END",
        out->oid));
    TW_TRY(tw_pg_run(connection, err));
    out->column_count = tw_pg_row_count(connection);
    out->columns = TW_ARRAY(arena, tw_sql_column, out->column_count);
    out->details = TW_ARRAY(arena, tw_pg_column, out->column_count);
    TW_TRY_ALLOC(out->columns && out->details);
    for (size_t row = 0; row < out->column_count; row++) {
        TW_TRY(read_column(connection, (int)row, arena, &out->columns[row], &out->details[row]));
    }
    return TW_OK;
}

static tw_status find_indexes(tw_pg_connection *connection, const tw_field *fields, tw_column_list key,
                              tw_pg_table *out, tw_error *err) {
    tw_buffer *sql = &connection->sql;
    TW_TRY(
        tw_buffer_print(sql,
                        "SELECT indisprimary, indisreplident, indisvalid AND indimmediate AND indpred IS NULL"
                        " AND indexprs IS NULL AND indnkeyatts = %u AND ARRAY(SELECT attname::text FROM pg_attribute"
                        " WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])) @> ARRAY[",
                        key.count));
    for (uint32_t index = 0; index < key.count; index++) {
        TW_TRY(tw_pg_add_text(sql, index ? ", " : "", fields[key.at[index] - 1].name));
    }
    TW_TRY(tw_buffer_print(sql, "]::text[] FROM pg_index WHERE indrelid = %u AND indisunique", out->oid));
    TW_TRY(tw_pg_run(connection, err));
    out->unique_count = tw_pg_row_count(connection);
    for (int row = 0; row < tw_pg_row_count(connection); row++) {
        bool fits = tw_pg_bool_at(connection, row, 2);
        out->key_is_unique |= fits;
        out->key_is_primary |= fits && tw_pg_bool_at(connection, row, 0);
        out->key_is_identity |= fits && tw_pg_bool_at(connection, row, 1);
    }
    return TW_OK;
}

tw_status tw_pg_look_up(tw_pg_connection *connection, const tw_field *fields, tw_column_list key, tw_arena *arena,
                        tw_pg_table *out, tw_error *err) {
    *out = (tw_pg_table){0};
    TW_TRY(find_table(connection, out, err));
    TW_TRY(out->oid ? find_columns(connection, arena, out, err) : TW_OK);
    return out->oid && key.count ? find_indexes(connection, fields, key, out, err) : TW_OK;
}

const tw_pg_column *tw_pg_column_called(const tw_pg_table *table, const char *name) {
    for (size_t at = 0; at < table->column_count; at++) {
        if (strcmp(table->columns[at].name, name) == 0) {
            return &table->details[at];
        }
    }
    return NULL;
}
