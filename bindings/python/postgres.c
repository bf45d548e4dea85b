/* postgres.c: the functions that read and write PostgreSQL. */
#include "thalweg/postgres.h"

#include "connectors.h"
#include "plan.h"
#include "sql.h"

static int parse_setting(PyObject *item, tw_postgres_setting *out) {
    return PyArg_ParseTuple(item, "ss", &out->keyword, &out->value);
}

static int parse_plan(PyObject *object, twpy_plan **out) {
    PyObject *module = PyImport_ImportModule("thalweg._engine");
    PyObject *type = module ? PyObject_GetAttrString(module, "Plan") : NULL;
    int is_plan = type && PyArg_Parse(object, "O!", type, out);
    Py_XDECREF(type);
    Py_XDECREF(module);
    return is_plan;
}

static PyObject *read_postgres(PyObject *Py_UNUSED(module), PyObject *args) {
    twpy_plan *plan;
    tw_postgres_read_options options = {0};
    twpy_array settings = TWPY_ARRAY(tw_postgres_setting, parse_setting);
    twpy_array fields = TWPY_ARRAY(tw_field, twpy_parse_sql_field);
    twpy_array key = TWPY_ARRAY(uint32_t, twpy_parse_position);
    int is_append_only;
    unsigned int max_backlog_rows;
    if (!PyArg_ParseTuple(args, "O&O&sszO&O&pII", parse_plan, &plan, twpy_parse_list, &settings,
                          &options.database.schema_name, &options.table_name, &options.publication_name,
                          twpy_parse_list, &fields, twpy_parse_list, &key, &is_append_only, &options.autocommit_ms,
                          &max_backlog_rows)) {
        return NULL;
    }
    options.database.settings = settings.items;
    options.database.setting_count = settings.count;
    options.fields = fields.items;
    options.field_count = fields.count;
    options.key = key.items;
    options.key_count = key.count;
    options.is_append_only = is_append_only;
    options.max_backlog_rows = max_backlog_rows;
    tw_table *table = tw_read_postgres(plan->plan, &options);
    twpy_array_reset(&settings);
    twpy_array_reset(&fields);
    twpy_array_reset(&key);
    return twpy_wrap_table(plan, table);
}

static PyObject *write_postgres(PyObject *Py_UNUSED(module), PyObject *args) {
    twpy_plan *plan;
    tw_table *table;
    PyObject *output;
    tw_postgres_write_options options = {0};
    twpy_array settings = TWPY_ARRAY(tw_postgres_setting, parse_setting);
    twpy_array key = TWPY_ARRAY(uint32_t, twpy_parse_position);
    twpy_array sort_by = TWPY_ARRAY(uint32_t, twpy_parse_position);
    if (!PyArg_ParseTuple(args, "O&O&O&sOO&", parse_plan, &plan, twpy_parse_table, &table, twpy_parse_list, &settings,
                          &options.database.schema_name, &output, twpy_parse_list, &sort_by)) {
        return NULL;
    }
    options.database.settings = settings.items;
    options.database.setting_count = settings.count;
    options.sort_by = sort_by.items;
    options.sort_by_count = sort_by.count;
    PyObject *result = twpy_parse_sql_output(output, &key, &options.output)
                           ? twpy_wrap_sink(plan, tw_write_postgres(table, &options))
                           : NULL;
    twpy_array_reset(&settings);
    twpy_array_reset(&key);
    twpy_array_reset(&sort_by);
    return result;
}

static PyObject *check_postgres_output(PyObject *Py_UNUSED(module), PyObject *args) {
    return twpy_check_sql_output(args, tw_check_postgres_output);
}

static PyMethodDef functions[] = {
    {"read_postgres", read_postgres, METH_VARARGS, NULL},
    {"write_postgres", write_postgres, METH_VARARGS, NULL},
    {"check_postgres_output", check_postgres_output, METH_VARARGS, NULL},
    {0},
};

bool twpy_add_postgres(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }
