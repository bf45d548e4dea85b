/* The builders of databases' sources and sinks. */
#include "api/build.h"
#include "connect/postgres/postgres.h"
#include "connect/sqlite/sqlite.h"

tw_table *tw_read_sqlite(tw_plan *plan, const tw_sqlite_read_options *options) {
    tw_node *node = tw_build_source(plan, options->fields, options->field_count);
    if (!node) {
        return NULL;
    }
    tw_sqlite_read_options kept = *options;
    kept.fields = node->columns + 1;
    tw_source *source = NULL;
    tw_error err = {0};
    return tw_build_check(plan, tw_sqlite_source_create(&kept, &plan->arena, &source, &err), &err)
               ? tw_build_attach(node, source)
               : NULL;
}

tw_table *tw_read_postgres(tw_plan *plan, const tw_postgres_read_options *options) {
    tw_node *node = tw_build_source(plan, options->fields, options->field_count);
    if (!node) {
        return NULL;
    }
    tw_postgres_read_options kept = *options;
    kept.fields = node->columns + 1;
    tw_source *source = NULL;
    tw_error err = {0};
    tw_status status = kept.publication_name ? tw_pg_streaming_source_create(&kept, &plan->arena, &source, &err)
                                             : tw_pg_static_source_create(&kept, &plan->arena, &source, &err);
    return tw_build_check(plan, status, &err) ? tw_build_attach(node, source) : NULL;
}

static tw_status describe_snapshot(const tw_table *table, const tw_sql_output *output, tw_buffer *text) {
    TW_TRY(tw_buffer_print(text, "the snapshot '%s', whose primary key is ", output->table_name));
    for (uint32_t index = 0; index < output->key_count; index++) {
        TW_TRY(tw_buffer_print(text, "%s%s,", index ? " " : "", table->columns[output->key[index]].name));
    }
    return TW_OK;
}

/* Of two rows with one key the database would keep one, and delete that when the other is retracted. */
static tw_table *with_keys_as_ids(tw_table *table, const tw_sql_output *output) {
    tw_buffer subject = tw_buffer_make(table->plan->memory);
    tw_table *unique = NULL;
    if (tw_build_check(table->plan, describe_snapshot(table, output, &subject), NULL)) {
        tw_table *keyed = tw_with_id(table, tw_build_id(table, (tw_column_list){output->key, output->key_count}, 0));
        unique = tw_unique_ids(keyed, &(tw_unique_options){.subject = subject.data, .drops_rows = true});
    }
    tw_buffer_free(&subject);
    return unique;
}

static bool add_sql_sink(tw_table *table, const tw_sql_output *output, tw_sink *sink, tw_column_list sort_by) {
    bool is_snapshot = output->key_count > 0;
    table = is_snapshot ? with_keys_as_ids(table, output) : table;
    return table && tw_build_sink(table, sink, is_snapshot, sort_by.at, sort_by.count);
}

bool tw_write_sqlite(tw_table *table, const char *path, const tw_sql_output *output) {
    if (!table) {
        return false;
    }
    tw_sink *sink = NULL;
    tw_error err = {0};
    tw_status status = tw_sqlite_sink_create(path, output, table->columns + 1, table->column_count - 1,
                                             &table->plan->arena, &sink, &err);
    return tw_build_check(table->plan, status, &err) && add_sql_sink(table, output, sink, (tw_column_list){0});
}

bool tw_write_postgres(tw_table *table, const tw_postgres_write_options *options) {
    if (!table) {
        return false;
    }
    tw_plan *plan = table->plan;
    tw_sink *sink = NULL;
    tw_error err = {0};
    tw_status status = tw_pg_sink_create(options, table->columns + 1, table->column_count - 1, plan->origin,
                                         &plan->arena, &sink, &err);
    return tw_build_check(plan, status, &err) &&
           add_sql_sink(table, &options->output, sink, (tw_column_list){options->sort_by, options->sort_by_count});
}
