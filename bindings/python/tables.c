/* tables.c: the methods of `Plan` that derive tables from tables. */
#include "lists.h"
#include "plan.h"

static int parse_named_expr(PyObject *pair, tw_named_expr *out) {
    return PyArg_ParseTuple(pair, "sO&", &out->name, twpy_parse_expr, &out->expr);
}

PyObject *twpy_select(twpy_plan *self, PyObject *args) {
    tw_table *table;
    twpy_array columns = TWPY_ARRAY(tw_named_expr, parse_named_expr);
    if (!PyArg_ParseTuple(args, "O&O&", twpy_parse_table, &table, twpy_parse_list, &columns)) {
        return NULL;
    }
    tw_table *result = tw_select(table, columns.items, columns.count);
    twpy_array_reset(&columns);
    return twpy_wrap_table(self, result);
}

static PyObject *derive_by_expr(twpy_plan *self, PyObject *args, tw_table *(*build)(tw_table *, tw_expr *)) {
    tw_table *table;
    tw_expr *expr;
    if (!PyArg_ParseTuple(args, "O&O&", twpy_parse_table, &table, twpy_parse_expr, &expr)) {
        return NULL;
    }
    return twpy_wrap_table(self, build(table, expr));
}

PyObject *twpy_with_id(twpy_plan *self, PyObject *args) { return derive_by_expr(self, args, tw_with_id); }

PyObject *twpy_filter(twpy_plan *self, PyObject *args) { return derive_by_expr(self, args, tw_filter); }

PyObject *twpy_concat(twpy_plan *self, PyObject *args) {
    twpy_array tables = TWPY_ARRAY(tw_table *, twpy_parse_table);
    if (!PyArg_ParseTuple(args, "O&", twpy_parse_list, &tables)) {
        return NULL;
    }
    tw_table *result = tables.count ? tw_concat(tables.items, tables.count) : NULL;
    bool is_empty = tables.count == 0;
    twpy_array_reset(&tables);
    return is_empty ? PyErr_Format(PyExc_ValueError, "concat needs a table") : twpy_wrap_table(self, result);
}

PyObject *twpy_flatten(twpy_plan *self, PyObject *args) {
    tw_table *table;
    uint32_t column;
    if (!PyArg_ParseTuple(args, "O&I", twpy_parse_table, &table, &column)) {
        return NULL;
    }
    return twpy_wrap_table(self, tw_flatten(table, column));
}

PyObject *twpy_unique_ids(twpy_plan *self, PyObject *args) {
    tw_table *table;
    tw_unique_options options;
    int drops_rows;
    if (!PyArg_ParseTuple(args, "O&spII", twpy_parse_table, &table, &options.subject, &drops_rows, &options.first_kept,
                          &options.kept_count)) {
        return NULL;
    }
    options.drops_rows = drops_rows;
    return twpy_wrap_table(self, tw_unique_ids(table, &options));
}

PyObject *twpy_rejected_rows(twpy_plan *self, PyObject *Py_UNUSED(args)) {
    return twpy_wrap_table(self, tw_rejected_rows(self->plan));
}
