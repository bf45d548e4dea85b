/* arrow_data.c: `ArrowData`, a schema and its batches, which any number of consumers can take without a copy. */
#include <errno.h>
#include <stdatomic.h>

#include "arrow.h"
#include "errors.h"
#include "types.h"

static const char schema_name[] = "arrow_schema", array_name[] = "arrow_array", stream_name[] = "arrow_array_stream";

#define RELEASE(arrow_struct) ((arrow_struct)->release ? (arrow_struct)->release(arrow_struct) : (void)0)

/* Consumers let go of it from any thread, with or without the GIL. */
typedef struct shared {
    atomic_size_t reference_count;
    struct ArrowSchema schema;
    struct ArrowArray *batches;
    size_t batch_count, capacity;
} shared;

static shared *hold(shared *self) {
    atomic_fetch_add(&self->reference_count, 1);
    return self;
}

static void let_go(shared *self) {
    if (atomic_fetch_sub(&self->reference_count, 1) == 1) {
        for (size_t index = 0; index < self->batch_count; index++) {
            RELEASE(&self->batches[index]);
        }
        RELEASE(&self->schema);
        free(self->batches);
        free(self);
    }
}

/* Lending. A loan copies the structs, since a consumer may move any child out, and shares all that they point to. Its
 * private data is the owner, a pointer to each child, the children, and the dictionary. */

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names. */
#define DEFINE_LENDING(name, Struct)                                                                                   \
    static void take_back_##name(struct Struct *loan) {                                                                \
        for (int64_t index = 0; index < loan->n_children; index++) {                                                   \
            RELEASE(loan->children[index]);                                                                            \
        }                                                                                                              \
        if (loan->dictionary) {                                                                                        \
            RELEASE(loan->dictionary);                                                                                 \
        }                                                                                                              \
        let_go(*(shared **)loan->private_data);                                                                        \
        free(loan->private_data);                                                                                      \
        loan->release = NULL;                                                                                          \
    }                                                                                                                  \
                                                                                                                       \
    static bool lend_##name(shared *owner, const struct Struct *from, struct Struct *loan) {                           \
        size_t count = (size_t)from->n_children;                                                                       \
        void **block = (void **)calloc(count + 1, sizeof(void *) + sizeof *from);                                      \
        if (!block) {                                                                                                  \
            return false;                                                                                              \
        }                                                                                                              \
        struct Struct *parts = (struct Struct *)(block + 1 + count);                                                   \
        block[0] = hold(owner);                                                                                        \
        *loan = *from;                                                                                                 \
        loan->n_children = 0;                                                                                          \
        loan->children = (struct Struct **)(block + 1);                                                                \
        loan->dictionary = from->dictionary ? &parts[count] : NULL;                                                    \
        loan->release = take_back_##name;                                                                              \
        loan->private_data = (void *)block;                                                                            \
        bool is_lent = !from->dictionary || lend_##name(owner, from->dictionary, loan->dictionary);                    \
        for (int64_t index = 0; index < from->n_children; index++) {                                                   \
            loan->children[loan->n_children++] = &parts[index];                                                        \
            is_lent = is_lent && lend_##name(owner, from->children[index], &parts[index]);                             \
        }                                                                                                              \
        if (!is_lent) {                                                                                                \
            take_back_##name(loan);                                                                                    \
        }                                                                                                              \
        return is_lent;                                                                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_LENDING(schema, ArrowSchema)
DEFINE_LENDING(array, ArrowArray)

typedef struct cursor {
    shared *owner;
    size_t next;
} cursor;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    const cursor *self = stream->private_data;
    return lend_schema(self->owner, &self->owner->schema, out) ? 0 : ENOMEM;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    cursor *self = stream->private_data;
    *out = (struct ArrowArray){0};
    if (self->next == self->owner->batch_count) {
        return 0;
    }
    return lend_array(self->owner, &self->owner->batches[self->next++], out) ? 0 : ENOMEM;
}

static const char *get_last_error(struct ArrowArrayStream *Py_UNUSED(stream)) { return NULL; }

static void take_back_stream(struct ArrowArrayStream *stream) {
    let_go(((cursor *)stream->private_data)->owner);
    free(stream->private_data);
    stream->release = NULL;
}

static bool lend_stream(shared *owner, struct ArrowArrayStream *loan) {
    cursor *self = malloc(sizeof *self);
    if (self) {
        *self = (cursor){hold(owner), 0};
        *loan = (struct ArrowArrayStream){get_schema, get_next, get_last_error, take_back_stream, self};
    }
    return self != NULL;
}

/* Capsules */

typedef union loan {
    struct ArrowSchema schema;
    struct ArrowArray array;
    struct ArrowArrayStream stream;
} loan;

static void destroy_capsule(PyObject *capsule) {
    const char *name = PyCapsule_GetName(capsule);
    loan *held = PyCapsule_GetPointer(capsule, name);
    if (name == schema_name) {
        RELEASE(&held->schema);
    } else if (name == array_name) {
        RELEASE(&held->array);
    } else {
        RELEASE(&held->stream);
    }
    PyMem_Free(held);
}

static PyObject *lend(shared *owner, const char *name) {
    loan *held = PyMem_Calloc(1, sizeof *held);
    PyObject *capsule = held ? PyCapsule_New(held, name, destroy_capsule) : NULL;
    if (!capsule) {
        PyMem_Free(held);
        return PyErr_NoMemory();
    }
    if ((name == schema_name && lend_schema(owner, &owner->schema, &held->schema)) ||
        (name == array_name && lend_array(owner, owner->batches, &held->array)) ||
        (name == stream_name && lend_stream(owner, &held->stream))) {
        return capsule;
    }
    Py_DECREF(capsule);
    return PyErr_NoMemory();
}

/* The objects. One that is a single batch or column is an `ArrowArray`, and any other an `ArrowData`. Consumers
 * choose their way by the methods that they find. */

typedef struct arrow_data {
    PyObject ob_base;
    shared *held;
} arrow_data;

static PyTypeObject *data_type, *array_type;

static arrow_data *create(PyTypeObject *type) {
    arrow_data *self = (arrow_data *)PyType_GenericAlloc(type, 0);
    if (self) {
        self->held = calloc(1, sizeof *self->held);
    }
    if (self && !self->held) {
        Py_DECREF(self);
        return (arrow_data *)PyErr_NoMemory();
    }
    if (self) {
        hold(self->held);
    }
    return self;
}

static void destroy(arrow_data *self) {
    if (self->held) {
        /* A producer's release may run Python code. */
        PyObject *raised = PyErr_Occurred() ? twpy_catch() : NULL;
        let_go(self->held);
        if (raised) {
            twpy_raise_again(raised);
        }
    }
    twpy_free_object((PyObject *)self);
}

/* Moves the batch, even if this fails. */
static bool append(shared *self, struct ArrowArray *batch) {
    if (self->batch_count == self->capacity) {
        struct ArrowArray *batches = realloc(self->batches, ((2 * self->capacity) + 1) * sizeof *batches);
        if (!batches) {
            RELEASE(batch);
            return false;
        }
        self->batches = batches;
        self->capacity = (2 * self->capacity) + 1;
    }
    self->batches[self->batch_count++] = *batch;
    batch->release = NULL;
    return true;
}

PyObject *twpy_arrow_wrap_all(struct ArrowSchema *schema, struct ArrowArray *batches, size_t count, bool is_array) {
    arrow_data *self = create(is_array ? array_type : data_type);
    bool is_whole = self != NULL;
    if (self) {
        self->held->schema = *schema;
        schema->release = NULL;
    }
    RELEASE(schema);
    for (size_t index = 0; index < count; index++) {
        is_whole = is_whole && append(self->held, &batches[index]);
        RELEASE(&batches[index]);
    }
    if (self && !is_whole) {
        Py_DECREF(self);
        return PyErr_NoMemory();
    }
    return (PyObject *)self;
}

int twpy_parse_arrow_data(PyObject *object, tw_arrow_data *out) {
    if (!PyObject_TypeCheck(object, data_type)) {
        PyErr_SetString(PyExc_TypeError, "expected ArrowData");
        return false;
    }
    const shared *held = ((arrow_data *)object)->held;
    *out = (tw_arrow_data){&held->schema, held->batches, held->batch_count};
    return true;
}

static PyObject *give_schema(arrow_data *self, PyObject *Py_UNUSED(ignored)) { return lend(self->held, schema_name); }

/* The interface lets a producer ignore the schema that was asked for. */
static PyObject *give_stream(arrow_data *self, PyObject *Py_UNUSED(args), PyObject *Py_UNUSED(keywords)) {
    return lend(self->held, stream_name);
}

static PyObject *give_array(arrow_data *self, PyObject *Py_UNUSED(args), PyObject *Py_UNUSED(keywords)) {
    PyObject *schema = lend(self->held, schema_name);
    return schema ? Py_BuildValue("NN", schema, lend(self->held, array_name)) : NULL;
}

static Py_ssize_t count_rows(arrow_data *self) {
    Py_ssize_t total = 0;
    for (size_t index = 0; index < self->held->batch_count; index++) {
        total += self->held->batches[index].length;
    }
    return total;
}

static PyObject *column_names(arrow_data *self, PyObject *Py_UNUSED(ignored)) {
    const struct ArrowSchema *schema = &self->held->schema;
    if (strcmp(schema->format, "+s") != 0) {
        return PyErr_Format(PyExc_TypeError, "expected Arrow data that is a table, got a single column");
    }
    PyObject *names = PyList_New(schema->n_children);
    for (int64_t index = 0; names && index < schema->n_children; index++) {
        PyObject *name = twpy_text(schema->children[index]->name ? schema->children[index]->name : "");
        if (!name || PyList_SetItem(names, index, name)) {
            Py_CLEAR(names);
        }
    }
    return names;
}

static PyObject *column_type(PyObject *self, PyObject *args) {
    uint32_t column;
    int is_declared;
    tw_arrow_data data;
    if (!PyArg_ParseTuple(args, "Ip", &column, &is_declared) || !twpy_parse_arrow_data(self, &data)) {
        return NULL;
    }
    tw_plan *plan = tw_plan_create();
    if (!plan) {
        return PyErr_NoMemory();
    }
    tw_type type;
    tw_error error;
    tw_arrow_nulls nulls = is_declared ? TW_ARROW_NULLS_DECLARED : TW_ARROW_NULLS_FOUND;
    tw_status status = tw_arrow_column_type(plan, &data, column, nulls, &type, &error);
    PyObject *result = status == TW_OK ? twpy_type_to_python(type) : twpy_raise(&error);
    tw_plan_destroy(plan);
    return result;
}

/* Taking from other producers */

/* Gives 0, or an errno value. */
static int read_next(struct ArrowArrayStream *stream, shared *into, bool *has_ended) {
    struct ArrowArray batch = {0};
    int code = into->schema.release ? 0 : stream->get_schema(stream, &into->schema);
    code = code ? code : stream->get_next(stream, &batch);
    *has_ended = code || !batch.release;
    return *has_ended || append(into, &batch) ? code : ENOMEM;
}

static bool drain(struct ArrowArrayStream *stream, shared *into) {
    if (!stream->release) {
        PyErr_SetString(PyExc_ValueError, "this Arrow stream has been read already");
        return false;
    }
    int code = 0;
    for (bool has_ended = false; !has_ended && !code;) {
        /* A producer may have threads of its own that need the GIL. */
        PyThreadState *thread = PyEval_SaveThread();
        code = read_next(stream, into, &has_ended);
        PyEval_RestoreThread(thread);
        if (PyErr_CheckSignals()) {
            return false;
        }
    }
    const char *cause = code ? stream->get_last_error(stream) : NULL;
    if (code) {
        PyErr_Format(code == ENOMEM ? PyExc_MemoryError : PyExc_ValueError, "the Arrow stream failed: %s",
                     cause ? cause : strerror(code)); /* NOLINT(concurrency-mt-unsafe): under the GIL. */
    }
    return !code;
}

static bool take_schema(PyObject *capsule, shared *into) {
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, schema_name);
    if (schema && !schema->release) {
        PyErr_SetString(PyExc_ValueError, "this Arrow data has been read already");
        return false;
    }
    if (schema) {
        into->schema = *schema;
        schema->release = NULL;
    }
    return schema != NULL;
}

static bool take(PyObject *given, shared *into) {
    if (PyTuple_Check(given)) {
        PyObject *schema;
        PyObject *capsule;
        bool has_schema = PyArg_ParseTuple(given, "OO", &schema, &capsule) && take_schema(schema, into);
        struct ArrowArray *array = has_schema ? PyCapsule_GetPointer(capsule, array_name) : NULL;
        return array && (append(into, array) || PyErr_NoMemory());
    }
    if (PyCapsule_IsValid(given, schema_name)) {
        return take_schema(given, into);
    }
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(given, stream_name);
    return stream && drain(stream, into);
}

PyObject *twpy_take_arrow(PyObject *Py_UNUSED(module), PyObject *given) {
    arrow_data *self = create(data_type);
    if (self && !take(given, self->held)) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

bool twpy_add_arrow_data(PyObject *module) {
    static PyMethodDef data_methods[] = {
        {"__arrow_c_schema__", TWPY_METHOD(give_schema), METH_NOARGS, NULL},
        {"__arrow_c_stream__", TWPY_METHOD(give_stream), METH_VARARGS | METH_KEYWORDS, NULL},
        {"_column_names", TWPY_METHOD(column_names), METH_NOARGS, NULL},
        {"_column_type", column_type, METH_VARARGS, NULL},
        {0},
    };
    static PyMethodDef array_methods[] = {
        {"__arrow_c_array__", TWPY_METHOD(give_array), METH_VARARGS | METH_KEYWORDS, NULL},
        {0},
    };
    unsigned flags = Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_BASETYPE;
    PyType_Slot data_slots[] = {
        {Py_tp_dealloc, destroy}, {Py_tp_methods, data_methods}, {Py_mp_length, count_rows}, {0}};
    data_type =
        twpy_add_type(module, &(PyType_Spec){"thalweg._engine.ArrowData", sizeof(arrow_data), 0, flags, data_slots});
    PyType_Slot array_slots[] = {{Py_tp_base, data_type}, {Py_tp_methods, array_methods}, {0}};
    PyType_Spec array_spec = {"thalweg._engine.ArrowArray", sizeof(arrow_data), 0, flags, array_slots};
    array_type = data_type ? twpy_add_type(module, &array_spec) : NULL;
    return array_type != NULL;
}
