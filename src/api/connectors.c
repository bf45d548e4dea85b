/* The builders of sources and sinks. */
#include "api/build.h"
#include "connect/files/files.h"
#include "connect/input/input.h"
#include "connect/rejected/rejected.h"
#include "connect/subscribe/subscribe.h"

/* Its fields are still to be set. Leaves room to list its connector, so that attaching it cannot fail. */
static tw_node *begin_source(tw_plan *plan, uint32_t field_count) {
    tw_node *node = tw_build_node(plan, TW_NODE_SOURCE, NULL, 0, TW_MAX(field_count, field_count + 1));
    bool is_built = node && tw_build_column(node, TW_ID, "id", tw_type_of(TW_POINTER)) &&
                    tw_build_check(plan, tw_buffer_reserve(&plan->sources, sizeof(tw_source *)), NULL);
    return is_built ? node : NULL;
}

static tw_node *with_fields(tw_node *node, const tw_field *fields, uint32_t count) {
    for (uint32_t index = 0; node && index < count; index++) {
        node = tw_build_column(node, index + 1, fields[index].name, fields[index].type) ? node : NULL;
    }
    return node;
}

static tw_node *with_source_fields(tw_node *node, uint32_t first, const tw_source_field *fields, uint32_t count) {
    for (uint32_t index = 0; node && index < count; index++) {
        node = tw_build_column(node, first + index, fields[index].name, fields[index].type) ? node : NULL;
    }
    return node;
}

tw_node *tw_build_attach(tw_node *node, tw_source *source) {
    source->origin = node->origin;
    source->label = node->source.label = node->name ? node->name : source->guessed_name;
    node->source.connector = source;
    tw_buffer *sources = &node->plan->sources;
    *(tw_source **)(sources->data + sources->size) = source;
    sources->size += sizeof(tw_source *);
    return node;
}

tw_table *tw_read_files(tw_plan *plan, const tw_read_options *options) {
    const tw_format *format = &options->format;
    tw_node *node = begin_source(plan, format->field_count + options->has_metadata);
    node = with_source_fields(node, 1, format->fields, format->field_count);
    if (node && options->has_metadata) {
        node = tw_build_column(node, format->field_count + 1, "_metadata", tw_type_of(TW_JSON)) ? node : NULL;
    }
    tw_source *source = NULL;
    tw_error err = {0};
    return node && tw_build_check(plan, tw_file_source_create(options, &plan->arena, &source, &err), &err)
               ? tw_build_attach(node, source)
               : NULL;
}

tw_node *tw_build_source(tw_plan *plan, const tw_field *fields, uint32_t field_count) {
    return with_fields(begin_source(plan, field_count), fields, field_count);
}

tw_table *tw_rejected_rows(tw_plan *plan) {
    if (plan && !plan->rejected) {
        tw_field fields[TW_REJECTED_FIELD_COUNT];
        tw_rejected_fields(fields);
        tw_node *node = tw_build_source(plan, fields, TW_REJECTED_FIELD_COUNT);
        tw_source *source = node ? tw_build_allocated(plan, tw_rejected_source_create(&plan->arena)) : NULL;
        plan->rejected = source ? tw_build_attach(node, source) : NULL;
    }
    return plan ? plan->rejected : NULL;
}

tw_table *tw_read_input(tw_plan *plan, const tw_input_options *options, tw_input **input) {
    *input = NULL;
    uint32_t decoded_count = options->field_count ? options->message_field_count : 0;
    uint32_t plain_count = options->field_count - (decoded_count > 0);
    tw_node *node = with_fields(begin_source(plan, plain_count + decoded_count), options->fields, plain_count);
    node = with_source_fields(node, plain_count + 1, options->message_fields, decoded_count);
    tw_error err = {0};
    return node && tw_build_check(plan, tw_input_create(options, node->columns, &plan->arena, input, &err), &err)
               ? tw_build_attach(node, &(*input)->source)
               : NULL;
}

bool tw_build_sink(tw_table *table, tw_sink *sink, bool wants_ids, const uint32_t *sort_by, uint32_t sort_by_count) {
    tw_node *node = sink ? tw_build_node(table->plan, TW_NODE_SINK, &table, 1, 0) : NULL;
    if (!node || !tw_build_column_list(table, sort_by, sort_by_count, &node->sink.sort_by)) {
        return false;
    }
    node->sink.connector = sink;
    node->sink.wants_ids = wants_ids;
    node->sink.is_snapshot = sink->wants_snapshots;
    return tw_build_check(table->plan, tw_node_append(&table->plan->sinks, node), NULL);
}

bool tw_write_file(tw_table *table, const tw_write_options *options) {
    if (!table) {
        return false;
    }
    tw_plan *plan = table->plan;
    tw_sink *sink = NULL;
    tw_error err = {0};
    tw_status status =
        tw_file_sink_create(options, table->columns + 1, table->column_count - 1, &plan->arena, &sink, &err);
    return tw_build_check(plan, status, &err) &&
           tw_build_sink(table, sink, false, options->sort_by, options->sort_by_count);
}

bool tw_subscribe(tw_table *table, const tw_subscriber *subscriber) {
    if (!table) {
        return false;
    }
    tw_sink *sink = NULL;
    tw_error err = {0};
    tw_status status = tw_subscription_create(subscriber, table->columns + 1, table->column_count - 1,
                                              &table->plan->arena, &sink, &err);
    return tw_build_check(table->plan, status, &err) &&
           tw_build_sink(table, sink, subscriber->wants_ids, subscriber->sort_by, subscriber->sort_by_count);
}
