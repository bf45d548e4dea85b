/* messages.c: hands a table's changes to a Python client of a broker. */
#include "messages.h"

#include "errors.h"
#include "plan.h"
#include "source_fields.h"

bool twpy_parse_message_output(PyObject *tuple, twpy_message_output *out) {
    *out = (twpy_message_output){.headers = TWPY_ARRAY(uint32_t, twpy_parse_position),
                                 .sort_by = TWPY_ARRAY(uint32_t, twpy_parse_position)};
    tw_message_output *output = &out->output;
    int payload;
    if (!PyArg_ParseTuple(tuple, "zIicIIO&O&", &output->topic, &output->topic_column, &payload, &output->delimiter,
                          &output->value_column, &output->key_column, twpy_parse_list, &out->headers, twpy_parse_list,
                          &out->sort_by)) {
        return false;
    }
    output->payload = (tw_payload_kind)payload;
    output->header_columns = out->headers.items;
    output->header_count = out->headers.count;
    output->sort_by = out->sort_by.items;
    output->sort_by_count = out->sort_by.count;
    return true;
}

void twpy_message_output_reset(twpy_message_output *output) {
    twpy_array_reset(&output->headers);
    twpy_array_reset(&output->sort_by);
}

PyObject *twpy_check_message_output(twpy_plan *Py_UNUSED(self), PyObject *args) {
    PyObject *tuple;
    twpy_message_output parsed;
    twpy_array fields = TWPY_ARRAY(tw_field, twpy_parse_field);
    if (!PyArg_ParseTuple(args, "O&O", twpy_parse_list, &fields, &tuple)) {
        return NULL;
    }
    PyObject *result = NULL;
    if (twpy_parse_message_output(tuple, &parsed)) {
        tw_error error;
        tw_status status = tw_check_message_output(&parsed.output, fields.items, fields.count, &error);
        result = status == TW_OK ? Py_NewRef(Py_None) : twpy_raise(&error);
        twpy_message_output_reset(&parsed);
    }
    twpy_array_reset(&fields);
    return result;
}

typedef struct publisher {
    twpy_plan *plan;
    PyObject *send, *flush;
} publisher;

static PyObject *headers_to_python(const tw_message *message) {
    PyObject *headers = PyDict_New();
    for (uint32_t index = 0; headers && index < message->header_count; index++) {
        const tw_message_header *header = &message->headers[index];
        PyObject *value =
            Py_BuildValue(header->is_binary ? "y#" : "s#", header->value.data, (Py_ssize_t)header->value.size);
        if (!value || PyDict_SetItemString(headers, header->name, value)) {
            Py_CLEAR(headers);
        }
        Py_XDECREF(value);
    }
    return headers;
}

static PyObject *messages_to_python(const tw_message *messages, uint32_t count) {
    PyObject *list = PyList_New(count);
    for (uint32_t index = 0; list && index < count; index++) {
        const tw_message *each = &messages[index];
        PyObject *item = Py_BuildValue("sy#y#N", each->topic, each->key.data, (Py_ssize_t)each->key.size,
                                       each->payload.data, (Py_ssize_t)each->payload.size, headers_to_python(each));
        if (!item || PyList_SetItem(list, index, item)) {
            Py_CLEAR(list);
        }
    }
    return list;
}

static tw_status send_messages(void *context, const tw_message *messages, uint32_t count) {
    const publisher *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    tw_status status =
        twpy_plan_outcome(self->plan, PyObject_CallFunction(self->send, "(N)", messages_to_python(messages, count)));
    PyGILState_Release(gil);
    return status;
}

static tw_status flush(void *context) {
    const publisher *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    tw_status status = twpy_plan_outcome(self->plan, PyObject_CallNoArgs(self->flush));
    PyGILState_Release(gil);
    return status;
}

PyObject *twpy_publish(twpy_plan *self, PyObject *args) {
    tw_table *table;
    PyObject *tuple;
    twpy_message_output parsed;
    publisher *context = twpy_plan_keep(self, sizeof *context, args);
    if (!context ||
        !PyArg_ParseTuple(args, "O&OOO", twpy_parse_table, &table, &tuple, &context->send, &context->flush) ||
        !twpy_parse_message_output(tuple, &parsed)) {
        return NULL;
    }
    context->plan = self;
    bool is_built = tw_publish(table, &parsed.output, &(tw_publisher){send_messages, flush, context});
    twpy_message_output_reset(&parsed);
    return twpy_wrap_sink(self, is_built);
}
