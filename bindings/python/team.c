#include "team.h"

#include "errors.h"
#include "plan.h"

static tw_team *team;

static PyObject *join_team(PyObject *Py_UNUSED(module), PyObject *args) {
    uint32_t silence_s;
    if (!PyArg_ParseTuple(args, "I", &silence_s)) {
        return NULL;
    }
    tw_error error;
    tw_team *joined = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_team_join(silence_s, &joined, &error);
    PyEval_RestoreThread(thread);
    if (status != TW_OK) {
        return twpy_raise(&error);
    }
    team = joined;
    Py_RETURN_NONE;
}

static PyObject *leave_team(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    if (team) {
        PyThreadState *thread = PyEval_SaveThread();
        tw_team_leave(team);
        PyEval_RestoreThread(thread);
    }
    Py_RETURN_NONE;
}

static PyObject *describe_team(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    tw_team_facts facts = team ? tw_team_describe(team) : (tw_team_facts){.size = 1, .failed_rank = 1};
    return Py_BuildValue("IIIKK", facts.rank, facts.size, facts.failed_rank, (unsigned long long)facts.round_count,
                         (unsigned long long)facts.sent_bytes);
}

static PyObject *core_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    return PyLong_FromUnsignedLong(tw_core_count());
}

PyObject *twpy_share_with_team(twpy_plan *self, PyObject *Py_UNUSED(args)) {
    self->team = team;
    Py_RETURN_NONE;
}

bool twpy_add_team(PyObject *module) {
    static PyMethodDef functions[] = {
        {"join_team", join_team, METH_VARARGS, NULL},
        {"leave_team", leave_team, METH_NOARGS, NULL},
        {"describe_team", describe_team, METH_NOARGS, NULL},
        {"core_count", core_count, METH_NOARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
