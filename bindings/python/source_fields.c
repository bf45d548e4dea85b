#include "source_fields.h"

#include "plan.h"

int twpy_parse_field(PyObject *item, tw_field *out) {
    return PyArg_ParseTuple(item, "sO&", &out->name, twpy_parse_type, &out->type);
}

int twpy_parse_source_field(PyObject *item, tw_source_field *out) {
    PyObject *fallback = NULL;
    int is_key;
    if (!PyArg_ParseTuple(item, "sO&zp|O", &out->name, twpy_parse_type, &out->type, &out->json_pointer, &is_key,
                          &fallback)) {
        return false;
    }
    out->is_key = is_key;
    out->has_default = fallback != NULL;
    return true;
}

bool twpy_read_defaults(PyObject *list, const twpy_array *fields, twpy_room *room) {
    for (uint32_t index = 0; index < fields->count; index++) {
        tw_source_field *field = (tw_source_field *)fields->items + index;
        if (field->has_default && !twpy_value_from_python(PyTuple_GetItem(PyList_GetItem(list, index), 4), field->type,
                                                          room, &field->default_value)) {
            return false;
        }
    }
    return true;
}
