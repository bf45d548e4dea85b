#include "sql.h"

#include "errors.h"
#include "types.h"

int twpy_parse_sql_field(PyObject *item, tw_field *out) {
    return PyArg_ParseTuple(item, "sO&", &out->name, twpy_parse_type, &out->type);
}

bool twpy_parse_sql_output(PyObject *tuple, twpy_array *key, tw_sql_output *out) {
    int init;
    unsigned long long max_transaction_rows;
    int has_time;
    if (!PyArg_ParseTuple(tuple, "siO&Kp", &out->table_name, &init, twpy_parse_list, key, &max_transaction_rows,
                          &has_time)) {
        return false;
    }
    *out = (tw_sql_output){out->table_name, (tw_sql_init)init, key->items, key->count, max_transaction_rows, has_time};
    return true;
}

PyObject *twpy_check_sql_output(PyObject *args, twpy_sql_check *check) {
    PyObject *tuple;
    tw_sql_output output;
    twpy_array fields = TWPY_ARRAY(tw_field, twpy_parse_sql_field);
    twpy_array key = TWPY_ARRAY(uint32_t, twpy_parse_position);
    if (!PyArg_ParseTuple(args, "O&O", twpy_parse_list, &fields, &tuple)) {
        return NULL;
    }
    PyObject *result = NULL;
    if (twpy_parse_sql_output(tuple, &key, &output)) {
        tw_error error;
        tw_status status = check(&output, fields.items, fields.count, &error);
        result = status == TW_OK ? Py_NewRef(Py_None) : twpy_raise(&error);
    }
    twpy_array_reset(&fields);
    twpy_array_reset(&key);
    return result;
}
