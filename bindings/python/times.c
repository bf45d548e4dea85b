/* times.c: the methods of `Plan` that put rows into windows, and that hold or drop them by a watermark. */
#include "times.h"

#include "lists.h"
#include "plan.h"
#include "values.h"

int twpy_parse_time(PyObject *object, tw_value *out) {
    twpy_room room = {0};
    bool is_read = twpy_value_from_python(object, (tw_type){.kind = TW_ANY}, &room, out);
    twpy_room_release(&room); /* The engine refuses any kind that has bytes, and never reads them. */
    return is_read;
}

static int parse_milliseconds(PyObject *number, uint64_t *out) {
    *out = PyLong_AsUnsignedLongLong(number);
    return !PyErr_Occurred();
}

int twpy_parse_behavior(PyObject *members, tw_behavior *out) {
    int drops_results = false;
    int is_exactly_once = false;
    int is_parsed = PyArg_ParseTuple(members, "O&O&ppO&", twpy_parse_time, &out->delay, twpy_parse_time, &out->cutoff,
                                     &drops_results, &is_exactly_once, parse_milliseconds, &out->idle_ms);
    out->drops_results = drops_results;
    out->is_exactly_once = is_exactly_once;
    return is_parsed;
}

int twpy_parse_shape(PyObject *members, tw_window_shape *out) {
    long long ratio = 0;
    int is_parsed = PyArg_ParseTuple(members, "O&O&LO&", twpy_parse_time, &out->hop, twpy_parse_time, &out->duration,
                                     &ratio, twpy_parse_time, &out->origin);
    out->ratio = ratio;
    return is_parsed;
}

static int parse_threshold(PyObject *members, tw_threshold *out) {
    return PyArg_ParseTuple(members, "IO&O&I", &out->time, twpy_parse_time, &out->span, parse_milliseconds,
                            &out->idle_ms, &out->basis);
}

static PyObject *derive_by_threshold(twpy_plan *self, PyObject *args,
                                     tw_table *(*build)(tw_table *, const tw_threshold *)) {
    tw_table *table;
    tw_threshold threshold;
    if (!PyArg_ParseTuple(args, "O&O&", twpy_parse_table, &table, parse_threshold, &threshold)) {
        return NULL;
    }
    return twpy_wrap_table(self, build(table, &threshold));
}

PyObject *twpy_delay_rows(twpy_plan *self, PyObject *args) { return derive_by_threshold(self, args, tw_delay_rows); }

PyObject *twpy_ignore_late(twpy_plan *self, PyObject *args) { return derive_by_threshold(self, args, tw_ignore_late); }

PyObject *twpy_forget(twpy_plan *self, PyObject *args) {
    tw_table *table;
    tw_threshold threshold;
    int is_marked;
    if (!PyArg_ParseTuple(args, "O&O&p", twpy_parse_table, &table, parse_threshold, &threshold, &is_marked)) {
        return NULL;
    }
    return twpy_wrap_table(self, tw_forget(table, &threshold, is_marked));
}

PyObject *twpy_hide_forgetting(twpy_plan *self, PyObject *args) {
    tw_table *table;
    int remembers_ids;
    if (!PyArg_ParseTuple(args, "O&p", twpy_parse_table, &table, &remembers_ids)) {
        return NULL;
    }
    return twpy_wrap_table(self, tw_hide_forgetting(table, remembers_ids));
}

PyObject *twpy_windows(twpy_plan *self, PyObject *args) {
    tw_table *table;
    uint32_t time;
    tw_window_shape shape;
    if (!PyArg_ParseTuple(args, "O&IO&", twpy_parse_table, &table, &time, twpy_parse_shape, &shape)) {
        return NULL;
    }
    return twpy_wrap_table(self, tw_windows(table, time, &shape));
}

PyObject *twpy_sessions(twpy_plan *self, PyObject *args) {
    tw_table *table;
    tw_session_options options = {0};
    twpy_array instance = TWPY_ARRAY(uint32_t, twpy_parse_position);
    if (!PyArg_ParseTuple(args, "O&IO&O&O&O&", twpy_parse_table, &table, &options.time, twpy_parse_list, &instance,
                          twpy_parse_time, &options.max_gap, twpy_parse_udf, &options.predicate, twpy_parse_behavior,
                          &options.behavior)) {
        return NULL;
    }
    options.instance = instance.items;
    options.instance_count = instance.count;
    tw_table *result = tw_sessions(table, &options);
    twpy_array_reset(&instance);
    return twpy_wrap_table(self, result);
}

static int parse_member(PyObject *members, tw_synchronized *out) {
    int keeps_commits = false;
    int is_parsed = PyArg_ParseTuple(members, "O&IiO&p", twpy_parse_table, &out->table, &out->column, &out->priority,
                                     parse_milliseconds, &out->idle_ms, &keeps_commits);
    out->keeps_commits = keeps_commits;
    return is_parsed;
}

PyObject *twpy_synchronize(twpy_plan *self, PyObject *args) {
    twpy_array members = TWPY_ARRAY(tw_synchronized, parse_member);
    tw_value max_difference;
    if (!PyArg_ParseTuple(args, "O&O&", twpy_parse_list, &members, twpy_parse_time, &max_difference)) {
        return NULL;
    }
    tw_table **tables = (tw_table **)twpy_plan_keep(self, members.count * sizeof(tw_table *), Py_None);
    bool is_built = tables && tw_synchronize(members.items, members.count, max_difference, tables);
    PyObject *list = tables ? PyList_New(members.count) : NULL;
    for (uint32_t index = 0; list && index < members.count; index++) {
        PyObject *table = twpy_wrap_table(self, is_built ? tables[index] : NULL);
        if (!table || PyList_SetItem(list, index, table)) {
            Py_CLEAR(list);
        }
    }
    twpy_array_reset(&members);
    return list;
}
