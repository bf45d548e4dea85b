#include "connect/sql/output.h"

#include <string.h>
#include <strings.h>

#include "value/type.h"

static const tw_field LOG_COLUMNS[] = {{"time", {.kind = TW_INT}}, {"diff", {.kind = TW_INT}}};

uint32_t tw_sql_own_column_count(const tw_sql_output *output) {
    return output->key_count == 0 || output->has_time ? TW_COUNT_OF(LOG_COLUMNS) : 0;
}

static bool is_listed(const uint32_t *columns, uint32_t count, uint32_t column) {
    for (uint32_t index = 0; index < count; index++) {
        if (columns[index] == column) {
            return true;
        }
    }
    return false;
}

bool tw_sql_is_key(const tw_sql_table *table, uint32_t index) {
    return is_listed(table->options.key, table->options.key_count, index + 1);
}

static tw_status check_key(const tw_sql_output *output, const tw_field *fields, uint32_t field_count, tw_error *err) {
    for (uint32_t index = 0; index < output->key_count; index++) {
        uint32_t column = output->key[index];
        if (column == 0 || column > field_count) {
            return tw_fail(err, TW_BAD_VALUE, "the primary key has column %u, but the fields are 1 to %u", column,
                           field_count);
        }
        const tw_field *field = &fields[column - 1];
        if (is_listed(output->key, index, column)) {
            return tw_fail(err, TW_BAD_VALUE, "column '%s' is in the primary key twice", field->name);
        }
        if (tw_holds_none(field->type)) {
            return tw_fail(err, TW_BAD_VALUE,
                           "column '%s' of the primary key is of type %s, and SQL cannot find a row by None. Use "
                           "pw.unwrap or pw.coalesce first",
                           field->name, tw_type_name(field->type).text);
        }
    }
    return TW_OK;
}

tw_status tw_sql_check_output(const tw_sql_output *output, const tw_field *fields, uint32_t field_count,
                              tw_error *err) {
    if (!output->table_name || !output->table_name[0]) {
        return tw_fail(err, TW_BAD_VALUE, "the name of the table to write to is empty");
    }
    for (uint32_t index = 0; tw_sql_own_column_count(output) && index < field_count; index++) {
        for (size_t own = 0; own < TW_COUNT_OF(LOG_COLUMNS); own++) {
            if (strcasecmp(fields[index].name, LOG_COLUMNS[own].name) == 0) {
                return tw_fail(err, TW_BAD_VALUE,
                               "a change log adds its own column '%s', so it cannot take one called '%s'. Rename "
                               "that, or write a snapshot",
                               LOG_COLUMNS[own].name, fields[index].name);
            }
        }
    }
    return check_key(output, fields, field_count, err);
}

tw_status tw_sql_table_init(tw_sql_table *table, const tw_sql_output *output, const tw_field *fields,
                            uint32_t field_count, tw_arena *arena) {
    uint32_t column_count = field_count + tw_sql_own_column_count(output);
    tw_field *columns = TW_ARRAY(arena, tw_field, column_count);
    *table = (tw_sql_table){*output, columns, field_count, column_count};
    table->options.table_name = tw_arena_copy_text(arena, output->table_name);
    table->options.key = TW_COPY(arena, uint32_t, output->key, output->key_count);
    TW_TRY_ALLOC(columns && table->options.table_name && table->options.key);
    for (uint32_t index = 0; index < column_count; index++) {
        columns[index] = index < field_count ? fields[index] : LOG_COLUMNS[index - field_count];
    }
    return TW_OK;
}

tw_status tw_sql_check_absent(const tw_sql_table *table, tw_error *err) {
    if (table->options.init == TW_SQL_MUST_EXIST) {
        return tw_fail(err, TW_BAD_VALUE,
                       "there is no such table. Create it, or pass init_mode=\"create_if_not_exists\"");
    }
    return TW_OK;
}

/* `found` may be NULL. */
static tw_status check_written_column(const tw_sql_table *table, uint32_t index, const tw_sql_column *found,
                                      tw_error *err) {
    const tw_field *column = &table->columns[index];
    if (!found) {
        return tw_fail(err, TW_BAD_VALUE, "it has no column '%s'%s", column->name,
                       index < table->field_count ? "" : ", and a change log needs the columns time and diff");
    }
    if (found->is_generated) {
        return tw_fail(err, TW_BAD_VALUE, "its column '%s' is generated, so it takes no values", found->name);
    }
    if (found->refuses_null && (column->type.is_optional || column->type.kind == TW_NONE)) {
        return tw_fail(err, TW_BAD_VALUE, "its column '%s' is NOT NULL, but the values for it are of type %s",
                       found->name, tw_type_name(column->type).text);
    }
    return TW_OK;
}

tw_status tw_sql_check_columns(const tw_sql_table *table, const tw_sql_column *found, size_t found_count,
                               int (*compare_names)(const char *, const char *), tw_error *err) {
    for (uint32_t index = 0; index < table->column_count; index++) {
        size_t at = 0;
        while (at < found_count && compare_names(found[at].name, table->columns[index].name) != 0) {
            at++;
        }
        TW_TRY(check_written_column(table, index, at < found_count ? &found[at] : NULL, err));
    }
    for (size_t at = 0; at < found_count; at++) {
        bool is_filled = !found[at].refuses_null || found[at].has_default || found[at].is_generated;
        for (uint32_t index = 0; !is_filled && index < table->column_count; index++) {
            is_filled = compare_names(found[at].name, table->columns[index].name) == 0;
        }
        if (!is_filled) {
            return tw_fail(err, TW_BAD_VALUE, "its column '%s' is NOT NULL and has no default, but would get no value",
                           found[at].name);
        }
    }
    return TW_OK;
}
