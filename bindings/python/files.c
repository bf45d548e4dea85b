/* files.c: the methods of `Plan` that read and write files. */
#include "files.h"

#include "lists.h"
#include "parquet.h"
#include "source_fields.h"

static int parse_dialect(PyObject *item, tw_csv_dialect *out) {
    int ignores_quotes;
    int ignores_doubled_quotes;
    if (!PyArg_ParseTuple(item, "ccccppc", &out->delimiter, &out->quote, &out->escape, &out->comment, &ignores_quotes,
                          &ignores_doubled_quotes, &out->decimal_mark)) {
        return false;
    }
    out->ignores_quotes = ignores_quotes;
    out->ignores_doubled_quotes = ignores_doubled_quotes;
    return true;
}

PyObject *twpy_read_with_options(twpy_plan *plan, PyObject *args,
                                 tw_table *(*read)(tw_plan *plan, const tw_read_options *options, void *context),
                                 void *context) {
    tw_read_options options = {0};
    twpy_array fields = TWPY_ARRAY(tw_source_field, twpy_parse_source_field);
    PyObject *field_list;
    PyObject *read_parquet;
    int kind;
    int is_watched;
    int is_append_only;
    int has_metadata;
    int skips_contents;
    unsigned long long max_backlog_rows;
    if (!PyArg_ParseTuple(args, "yziO&zOOppKppI", &options.path, &options.name_pattern, &kind, parse_dialect,
                          &options.format.csv, &options.format.encoding, &read_parquet, &field_list, &is_watched,
                          &is_append_only, &max_backlog_rows, &has_metadata, &skips_contents, &options.autocommit_ms) ||
        !twpy_parse_list(field_list, &fields)) {
        return NULL;
    }
    options.format.kind = (tw_format_kind)kind;
    options.format.fields = fields.items;
    options.format.field_count = fields.count;
    options.is_watched = is_watched;
    options.is_append_only = is_append_only;
    options.max_backlog_rows = max_backlog_rows;
    options.has_metadata = has_metadata;
    options.skips_contents = skips_contents;
    twpy_room room = {0};
    options.format.parquet = read_parquet == Py_None ? NULL : twpy_parquet_reader(plan, read_parquet, fields.count);
    PyObject *table = !PyErr_Occurred() && twpy_read_defaults(field_list, &fields, &room)
                          ? twpy_wrap_table(plan, read(plan->plan, &options, context))
                          : NULL;
    twpy_room_release(&room);
    twpy_array_reset(&fields);
    return table;
}

static tw_table *read_files(tw_plan *plan, const tw_read_options *options, void *context) {
    (void)context;
    return tw_read_files(plan, options);
}

PyObject *twpy_read_files(twpy_plan *self, PyObject *args) {
    return twpy_read_with_options(self, args, read_files, NULL);
}

PyObject *twpy_write_file(twpy_plan *self, PyObject *args) {
    tw_table *table;
    tw_write_options options = {0};
    int format;
    int is_snapshot;
    unsigned long long interval_ms;
    PyObject *parquet;
    twpy_array sort_by = TWPY_ARRAY(uint32_t, twpy_parse_position);
    if (!PyArg_ParseTuple(args, "O&yipKOO&", twpy_parse_table, &table, &options.path, &format, &is_snapshot,
                          &interval_ms, &parquet, twpy_parse_list, &sort_by)) {
        return NULL;
    }
    options.format = (tw_format_kind)format;
    options.sort_by = sort_by.items;
    options.sort_by_count = sort_by.count;
    options.is_snapshot = is_snapshot;
    options.interval_ms = interval_ms;
    options.parquet = parquet == Py_None ? NULL : twpy_parquet_writer(self, parquet);
    PyObject *result = PyErr_Occurred() ? NULL : twpy_wrap_sink(self, tw_write_file(table, &options));
    twpy_array_reset(&sort_by);
    return result;
}
