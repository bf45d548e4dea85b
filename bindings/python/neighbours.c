/* neighbours.c: the methods of `Plan` that go by an order of rows. */
#include "lists.h"
#include "plan.h"

typedef struct {
    tw_table *table;
    twpy_array instance, order;
} side;

static bool parse_side(PyObject *triple, side *out) {
    return PyArg_ParseTuple(triple, "O&O&O&", twpy_parse_table, &out->table, twpy_parse_list, &out->instance,
                            twpy_parse_list, &out->order);
}

static PyObject *build(twpy_plan *self, const side *rows, const side *candidates, int64_t skipped_count) {
    if (rows->instance.count != candidates->instance.count || rows->order.count != candidates->order.count) {
        return PyErr_Format(PyExc_ValueError, "rows and their candidates must be ordered by as many columns");
    }
    tw_neighbours_options options = {{rows->table, rows->instance.items, rows->order.items},
                                     {candidates->table, candidates->instance.items, candidates->order.items},
                                     rows->instance.count,
                                     rows->order.count,
                                     skipped_count};
    return twpy_wrap_table(self, tw_neighbours(&options));
}

PyObject *twpy_neighbours(twpy_plan *self, PyObject *args) {
    PyObject *given_rows;
    long long skipped_count;
    PyObject *given_candidates = NULL;
    side rows = {NULL, TWPY_ARRAY(uint32_t, twpy_parse_position), TWPY_ARRAY(uint32_t, twpy_parse_position)};
    side candidates = rows;
    bool is_parsed = PyArg_ParseTuple(args, "LO|O", &skipped_count, &given_rows, &given_candidates) &&
                     parse_side(given_rows, &rows) && (!given_candidates || parse_side(given_candidates, &candidates));
    PyObject *result = is_parsed ? build(self, &rows, given_candidates ? &candidates : &rows, skipped_count) : NULL;
    twpy_array_reset(&rows.instance);
    twpy_array_reset(&rows.order);
    twpy_array_reset(&candidates.instance);
    twpy_array_reset(&candidates.order);
    return result;
}

static int parse_sort_column(PyObject *item, tw_sort_column *out) {
    int is_descending = false;
    int has_none_last = false;
    int is_parsed = PyArg_ParseTuple(item, "O&pp", twpy_parse_position, &out->column, &is_descending, &has_none_last);
    out->is_descending = is_descending;
    out->has_none_last = has_none_last;
    return is_parsed;
}

PyObject *twpy_top_k(twpy_plan *self, PyObject *args) {
    tw_table *table;
    long long count;
    twpy_array order = TWPY_ARRAY(tw_sort_column, parse_sort_column);
    twpy_array instance = TWPY_ARRAY(uint32_t, twpy_parse_position);
    if (!PyArg_ParseTuple(args, "O&LO&O&", twpy_parse_table, &table, &count, twpy_parse_list, &order, twpy_parse_list,
                          &instance)) {
        return NULL;
    }
    tw_top_k_options options = {count, order.items, instance.items, order.count, instance.count};
    PyObject *result = twpy_wrap_table(self, tw_top_k(table, &options));
    twpy_array_reset(&order);
    twpy_array_reset(&instance);
    return result;
}
