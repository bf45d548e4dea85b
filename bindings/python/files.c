/* files.c: the methods of `Plan` that read and write files. */
#include "files.h"

#include "lists.h"
#include "source_fields.h"

static int parse_dialect(PyObject *item, tw_csv_dialect *out) {
    int ignores_quotes;
    int ignores_doubled_quotes;
    if (!PyArg_ParseTuple(item, "ccccpp", &out->delimiter, &out->quote, &out->escape, &out->comment, &ignores_quotes,
                          &ignores_doubled_quotes)) {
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
    int kind;
    int is_watched;
    int is_append_only;
    int has_metadata;
    int skips_contents;
    unsigned long long max_backlog_rows;
    if (!PyArg_ParseTuple(args, "yziO&OppKppI", &options.path, &options.name_pattern, &kind, parse_dialect,
                          &options.format.csv, &field_list, &is_watched, &is_append_only, &max_backlog_rows,
                          &has_metadata, &skips_contents, &options.autocommit_ms) ||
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
    PyObject *table = twpy_read_defaults(field_list, &fields, &room)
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
    const char *path;
    int format;
    twpy_array sort_by = TWPY_ARRAY(uint32_t, twpy_parse_position);
    if (!PyArg_ParseTuple(args, "O&yiO&", twpy_parse_table, &table, &path, &format, twpy_parse_list, &sort_by)) {
        return NULL;
    }
    bool is_built =
        tw_write_file(table, &(tw_write_options){path, (tw_format_kind)format, sort_by.items, sort_by.count});
    twpy_array_reset(&sort_by);
    return twpy_wrap_sink(self, is_built);
}
