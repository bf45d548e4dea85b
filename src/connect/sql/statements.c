#include "connect/sql/statements.h"

#include "value/type.h"

tw_status tw_sql_add_name(tw_buffer *sql, const char *before, const char *name) {
    TW_TRY(tw_buffer_print(sql, "%s\"", before));
    for (const char *at = name; *at; at++) {
        TW_TRY(*at == '"' ? tw_buffer_append(sql, "\"\"", 2) : tw_buffer_append(sql, at, 1));
    }
    return tw_buffer_print(sql, "\"");
}

tw_status tw_sql_add_columns(tw_buffer *sql, const char *before, const tw_sql_table *table) {
    TW_TRY(tw_buffer_print(sql, "%s(", before));
    for (uint32_t index = 0; index < table->column_count; index++) {
        TW_TRY(tw_sql_add_name(sql, index ? ", " : "", table->columns[index].name));
    }
    return tw_buffer_print(sql, ")");
}

tw_status tw_sql_add_key(tw_buffer *sql, const char *before, const tw_sql_table *table) {
    TW_TRY(tw_buffer_print(sql, "%s(", before));
    for (uint32_t index = 0; index < table->options.key_count; index++) {
        TW_TRY(tw_sql_add_name(sql, index ? ", " : "", table->columns[table->options.key[index] - 1].name));
    }
    return tw_buffer_print(sql, ")");
}

tw_status tw_sql_add_definition(tw_buffer *sql, const tw_sql_table *table, const char *(*type_name)(tw_type type)) {
    static const char *const log_types[] = {"BIGINT", "SMALLINT"};
    for (uint32_t index = 0; index < table->column_count; index++) {
        const tw_field *column = &table->columns[index];
        const char *type = index < table->field_count ? type_name(column->type) : log_types[index > table->field_count];
        TW_TRY(tw_sql_add_name(sql, index ? ", " : " (", column->name));
        TW_TRY(tw_buffer_print(sql, " %s%s", type, tw_holds_none(column->type) ? "" : " NOT NULL"));
    }
    TW_TRY(tw_sql_is_snapshot(table) ? tw_sql_add_key(sql, ", PRIMARY KEY ", table) : TW_OK);
    return tw_buffer_print(sql, ")");
}

tw_status tw_sql_add_upsert_clause(tw_buffer *sql, const tw_sql_table *table) {
    TW_TRY(tw_sql_add_key(sql, " ON CONFLICT ", table));
    if (table->options.key_count == table->column_count) {
        return tw_buffer_print(sql, " DO NOTHING");
    }
    const char *before = " DO UPDATE SET ";
    for (uint32_t index = 0; index < table->column_count; index++) {
        if (!tw_sql_is_key(table, index)) {
            TW_TRY(tw_sql_add_name(sql, before, table->columns[index].name));
            TW_TRY(tw_sql_add_name(sql, " = excluded.", table->columns[index].name));
            before = ", ";
        }
    }
    return TW_OK;
}
