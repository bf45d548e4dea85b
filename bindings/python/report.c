/* report.c: a run's report as plain tuples, in the order of the fields in _monitoring/report.py. */
#include "errors.h"
#include "handle.h"
#include "values.h"

typedef PyObject *item_maker(const void *items, uint32_t index);

static PyObject *tuple_of(item_maker *make, const void *items, uint32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (uint32_t index = 0; tuple && index < count; index++) {
        PyObject *item = make(items, index);
        if (!item || PyTuple_SetItem(tuple, index, item) != 0) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

static PyObject *text_or_none(const char *text) { return text ? twpy_text(text) : Py_NewRef(Py_None); }

static PyObject *make_place(const void *items, uint32_t index) {
    return PyLong_FromUnsignedLong(((const uint32_t *)items)[index]);
}

static PyObject *make_name(const void *items, uint32_t index) { return twpy_text(((const char *const *)items)[index]); }

static PyObject *make_function(const void *items, uint32_t index) {
    const tw_function_report *each = (const tw_function_report *)items + index;
    return Py_BuildValue("NN", twpy_text(each->name ? each->name : "a function"),
                         twpy_text(each->origin ? each->origin : ""));
}

static PyObject *make_change(const void *items, uint32_t index) {
    const tw_change_report *each = (const tw_change_report *)items + index;
    return Py_BuildValue("KLN", (unsigned long long)each->time, (long long)each->weight, twpy_text(each->row));
}

static PyObject *make_rejection(const void *items, uint32_t index) {
    const tw_rejection_report *each = (const tw_rejection_report *)items + index;
    return Py_BuildValue("sNN", each->reason, twpy_text(each->message), twpy_text(each->origin));
}

static PyObject *make_count(uint64_t count) { return PyLong_FromUnsignedLongLong(count); }

static PyObject *make_bucket(const void *items, uint32_t index) {
    PyObject *bound = index + 1 < TW_DURATION_BUCKETS ? make_count((uint64_t)1000 << (2 * index)) : Py_NewRef(Py_None);
    return Py_BuildValue("NN", bound, make_count(((const uint64_t *)items)[index]));
}

static PyObject *make_join(const tw_join_report *join) {
    return join ? Py_BuildValue("N(NN)", make_count(join->pair_count), make_count(join->unmatched_counts[0]),
                                make_count(join->unmatched_counts[1]))
                : Py_NewRef(Py_None);
}

/* A date is given as text. As a value it would import pandas, which takes longer than many a run. */
static PyObject *make_time(const tw_value *time, const char *text) {
    bool is_plain = time->kind == TW_NONE || time->kind == TW_INT || time->kind == TW_FLOAT;
    return is_plain ? twpy_value_to_python(time) : twpy_text(text);
}

static PyObject *make_watermark(const tw_watermark_report *watermark) {
    if (!watermark) {
        return Py_NewRef(Py_None);
    }
    PyObject *value = make_time(&watermark->value, watermark->value_text);
    PyObject *awaited = value ? make_time(&watermark->awaited, watermark->awaited_text) : NULL;
    return Py_BuildValue("NNNN", twpy_text(watermark->column), value, awaited, make_count(watermark->age_ms));
}

static PyObject *make_operator(const void *items, uint32_t index) {
    const tw_operator_report *each = (const tw_operator_report *)items + index;
    PyObject *watermark = make_watermark(each->watermark);
    if (!watermark) {
        return NULL;
    }
    PyObject *progress = each->work_planned
                             ? Py_BuildValue("NN", make_count(each->work_done), make_count(each->work_planned))
                             : Py_NewRef(Py_None);
    return Py_BuildValue("sNNNNsNNNNNNNNNNNNNN", each->kind, text_or_none(each->name), text_or_none(each->origin),
                         tuple_of(make_place, each->inputs, each->input_count),
                         tuple_of(make_name, (const void *)each->columns, each->column_count), each->changes,
                         twpy_text(each->state), tuple_of(make_function, each->functions, each->function_count),
                         make_count(each->rows_in), make_count(each->inserted), make_count(each->retracted),
                         make_count(each->rejected), make_count(each->state_bytes), make_count(each->busy_ns),
                         PyBool_FromLong(each->is_busy), PyBool_FromLong(each->has_ended), progress,
                         make_join(each->join), watermark, tuple_of(make_change, each->latest, each->latest_count));
}

static PyObject *make_report(const tw_report *report) {
    PyObject *operators = tuple_of(make_operator, report->operators, report->operator_count);
    if (!operators) {
        return NULL;
    }
    return Py_BuildValue("NNNNNNNNN", make_count(report->uptime_ms), make_count(report->time),
                         PyBool_FromLong(report->is_starting), make_count(report->memory_bytes),
                         make_count(report->commit_count), make_count(report->commit_ns),
                         tuple_of(make_bucket, report->commit_durations, TW_DURATION_BUCKETS), operators,
                         tuple_of(make_rejection, report->latest_rejections, report->rejection_count));
}

PyObject *twpy_report(twpy_plan *self, PyObject *Py_UNUSED(args)) {
    if (!self->run) {
        Py_RETURN_NONE;
    }
    tw_run *run = twpy_begin_visit(self);
    PyThreadState *thread = PyEval_SaveThread();
    tw_report *report = tw_run_report(run);
    PyEval_RestoreThread(thread);
    twpy_end_visit(self);
    PyObject *result = report ? make_report(report) : PyErr_NoMemory();
    tw_report_destroy(report);
    return result;
}

PyObject *twpy_explain(twpy_plan *self, PyObject *Py_UNUSED(args)) {
    const char *text = self->run ? tw_run_explain(self->run) : tw_plan_explain(self->plan);
    if (text) {
        return twpy_text(text);
    }
    return self->run ? PyErr_NoMemory() : twpy_raise(tw_plan_error(self->plan));
}
