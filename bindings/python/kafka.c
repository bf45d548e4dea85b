/* kafka.c: the methods of `Plan` that read and write Kafka. */
#include "messages.h"
#include "plan.h"
#include "source_fields.h"

static int parse_setting(PyObject *item, tw_kafka_setting *out) {
    return PyArg_ParseTuple(item, "ss", &out->name, &out->value);
}

PyObject *twpy_read_kafka(twpy_plan *self, PyObject *args) {
    tw_kafka_read_options options = {0};
    twpy_array settings = TWPY_ARRAY(tw_kafka_setting, parse_setting);
    twpy_array fields = TWPY_ARRAY(tw_source_field, twpy_parse_source_field);
    PyObject *field_list;
    int format;
    int is_framed;
    int has_metadata;
    int is_static;
    long long start_time_ms;
    unsigned long long max_backlog_rows;
    if (!PyArg_ParseTuple(args, "O&siOIpppLIK", twpy_parse_list, &settings, &options.topic, &format, &field_list,
                          &options.key_field_count, &is_framed, &has_metadata, &is_static, &start_time_ms,
                          &options.autocommit_ms, &max_backlog_rows)) {
        return NULL;
    }
    twpy_room room = {0};
    PyObject *table = NULL;
    if (twpy_parse_list(field_list, &fields) && twpy_read_defaults(field_list, &fields, &room)) {
        options.settings = (tw_kafka_settings){settings.items, settings.count};
        options.format = (tw_kafka_format)format;
        options.fields = fields.items;
        options.field_count = fields.count;
        options.is_framed = is_framed;
        options.has_metadata = has_metadata;
        options.is_static = is_static;
        options.has_start_time = start_time_ms >= 0;
        options.start_time_ms = start_time_ms;
        options.max_backlog_rows = max_backlog_rows;
        table = twpy_wrap_table(self, tw_read_kafka(self->plan, &options));
    }
    twpy_room_release(&room);
    twpy_array_reset(&fields);
    twpy_array_reset(&settings);
    return table;
}

PyObject *twpy_write_kafka(twpy_plan *self, PyObject *args) {
    tw_table *table;
    twpy_array settings = TWPY_ARRAY(tw_kafka_setting, parse_setting);
    PyObject *tuple;
    int schema_id;
    if (!PyArg_ParseTuple(args, "O&O&Oi", twpy_parse_table, &table, twpy_parse_list, &settings, &tuple, &schema_id)) {
        return NULL;
    }
    PyObject *result = NULL;
    twpy_message_output parsed;
    if (twpy_parse_message_output(tuple, &parsed)) {
        tw_kafka_write_options options = {
            {settings.items, settings.count}, parsed.output, schema_id >= 0, (uint32_t)schema_id};
        result = twpy_wrap_sink(self, tw_write_kafka(table, &options));
        twpy_message_output_reset(&parsed);
    }
    twpy_array_reset(&settings);
    return result;
}
