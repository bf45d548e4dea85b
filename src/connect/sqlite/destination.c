#include "connect/sqlite/destination.h"

#include "base/os_file.h"
#include "connect/sql/statements.h"
#include "connect/sqlite/catalog.h"
#include "connect/sqlite/cells.h"
#include "connect/sqlite/progress.h"
#include "connect/sqlite/writer.h"
#include "thalweg/sqlite.h"

tw_status tw_check_sqlite_output(const tw_sql_output *output, const tw_field *fields, uint32_t field_count,
                                 tw_error *err) {
    enum { MAX_COLUMNS = 2000 };
    TW_TRY(tw_sql_check_output(output, fields, field_count, err));
    if (field_count + tw_sql_own_column_count(output) > MAX_COLUMNS) {
        return tw_fail(err, TW_OVER_LIMIT, "a table in SQLite has at most %d columns", MAX_COLUMNS);
    }
    for (uint32_t index = 0; index < field_count; index++) {
        for (uint32_t earlier = 0; earlier < index; earlier++) {
            if (tw_sqlite_compare_names(fields[earlier].name, fields[index].name) == 0) {
                return tw_fail(err, TW_BAD_VALUE, "SQLite ignores case, so '%s' and '%s' would be one column",
                               fields[earlier].name, fields[index].name);
            }
        }
    }
    return TW_OK;
}

static tw_status check_kind(const tw_sqlite_entry *entry, const tw_sql_table *table, tw_error *err) {
    if (entry->kind == TW_ENTRY_ABSENT) {
        return tw_sql_check_absent(table, err);
    }
    return entry->kind == TW_ENTRY_TABLE ? TW_OK : tw_sqlite_refuse_entry(entry, err);
}

static tw_status check_existing(tw_sqlite_database *database, const tw_sql_table *table, const tw_sqlite_entry *entry,
                                tw_error *err) {
    TW_TRY(tw_sql_check_columns(table, entry->columns, entry->column_count, tw_sqlite_compare_names, err));
    tw_sqlite_writer writer;
    tw_status status = tw_sqlite_writer_open(&writer, database, table, err);
    tw_sqlite_writer_close(&writer);
    return status;
}

static tw_status check_in_file(tw_sqlite_database *database, const tw_sql_table *table, tw_arena *arena,
                               tw_error *err) {
    tw_sqlite_entry entry;
    TW_TRY(tw_sqlite_open(database, false, err));
    TW_TRY(tw_sqlite_look_up(database, arena, &entry, err));
    TW_TRY(check_kind(&entry, table, err));
    bool is_kept = entry.kind == TW_ENTRY_TABLE && table->options.init != TW_SQL_REPLACE;
    return is_kept ? check_existing(database, table, &entry, err) : TW_OK;
}

tw_status tw_sqlite_check_destination(tw_sqlite_database *database, const tw_sql_table *table, tw_arena *arena,
                                      tw_error *err) {
    TW_TRY(tw_sqlite_load(err));
    tw_stamp file;
    if (!tw_path_stamp(database->path, &file, NULL)) {
        return tw_fail_errno(err, "the file cannot be reached");
    }
    if (file.kind == TW_PATH_ABSENT) {
        return check_kind(&(tw_sqlite_entry){.kind = TW_ENTRY_ABSENT}, table, err);
    }
    if (file.kind != TW_PATH_FILE) {
        return tw_fail(err, TW_BAD_VALUE, "that is not a file");
    }
    tw_status status = check_in_file(database, table, arena, err);
    tw_sqlite_close(database);
    return status;
}

static tw_status create_table(tw_sqlite_database *database, const tw_sql_table *table, tw_error *err) {
    TW_TRY(tw_sqlite_start_sql(database, "DROP TABLE IF EXISTS "));
    TW_TRY(tw_sql_add_name(&database->sql, "; CREATE TABLE ", database->table_name));
    TW_TRY(tw_sql_add_definition(&database->sql, table, tw_sqlite_type_name));
    return tw_sqlite_run(database, database->sql.data, err);
}

tw_status tw_sqlite_prepare_destination(tw_sqlite_database *database, const tw_sql_table *table,
                                        const tw_sink_history *history, tw_arena *arena, tw_sql_destination *out,
                                        tw_error *err) {
    *out = (tw_sql_destination){0};
    tw_sqlite_entry entry;
    TW_TRY(tw_sqlite_look_up(database, arena, &entry, err));
    TW_TRY(check_kind(&entry, table, err));
    tw_sql_progress progress = {0};
    bool must_create = false;
    TW_TRY(history ? tw_sqlite_load_progress(database, history, &progress, err) : TW_OK);
    TW_TRY(tw_sql_resume(table, history, entry.kind == TW_ENTRY_TABLE, &progress, &must_create, err));
    out->next_time = progress.next_time;
    if (must_create) {
        return create_table(database, table, err);
    }
    out->deletes_to_update = entry.unique_count > 1 && entry.column_count == table->column_count;
    return check_existing(database, table, &entry, err);
}
