/* sqlite.c: the methods of `Plan` that read and write SQLite, and the way in for Python's own copy of it. */
#include "plan.h"
#include "sql.h"

PyObject *twpy_read_sqlite(twpy_plan *self, PyObject *args) {
    tw_sqlite_read_options options = {0};
    twpy_array fields = TWPY_ARRAY(tw_field, twpy_parse_sql_field);
    twpy_array key = TWPY_ARRAY(uint32_t, twpy_parse_position);
    int is_append_only;
    if (!PyArg_ParseTuple(args, "ysO&O&pI", &options.path, &options.table_name, twpy_parse_list, &fields,
                          twpy_parse_list, &key, &is_append_only, &options.autocommit_ms)) {
        return NULL;
    }
    options.fields = fields.items;
    options.field_count = fields.count;
    options.key = key.items;
    options.key_count = key.count;
    options.is_append_only = is_append_only;
    tw_table *table = tw_read_sqlite(self->plan, &options);
    twpy_array_reset(&fields);
    twpy_array_reset(&key);
    return twpy_wrap_table(self, table);
}

PyObject *twpy_write_sqlite(twpy_plan *self, PyObject *args) {
    tw_table *table;
    const char *path;
    PyObject *tuple;
    tw_sql_output output;
    twpy_array key = TWPY_ARRAY(uint32_t, twpy_parse_position);
    if (!PyArg_ParseTuple(args, "O&yO", twpy_parse_table, &table, &path, &tuple) ||
        !twpy_parse_sql_output(tuple, &key, &output)) {
        return NULL;
    }
    bool is_built = tw_write_sqlite(table, path, &output);
    twpy_array_reset(&key);
    return twpy_wrap_sink(self, is_built);
}

PyObject *twpy_check_sqlite_output(twpy_plan *Py_UNUSED(self), PyObject *args) {
    return twpy_check_sql_output(args, tw_check_sqlite_output);
}

/* Makes this module an extension of SQLite's too, whose only use is to be told that copy's calls. */
/* NOLINTNEXTLINE(misc-use-internal-linkage): SQLite finds it by a name that it derives from the file's. */
TW_API int sqlite3_engine_init(void *connection, char **message, const void *routines) {
    (void)connection, (void)message;
    tw_share_sqlite(routines);
    return 0;
}
