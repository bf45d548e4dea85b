/* The builders of message brokers' sources and sinks. */
#include "api/build.h"
#include "connect/kafka/kafka.h"
#include "connect/publish/publish.h"

static bool add_message_sink(tw_table *table, const tw_message_output *output, tw_sink *sink) {
    return tw_build_sink(table, sink, output->key_column == TW_ID, output->sort_by, output->sort_by_count);
}

bool tw_publish(tw_table *table, const tw_message_output *output, const tw_publisher *publisher) {
    if (!table) {
        return false;
    }
    tw_sink *sink = NULL;
    tw_error err = {0};
    tw_status status = tw_publishing_sink_create(output, publisher, table->columns + 1, table->column_count - 1,
                                                 &table->plan->arena, &sink, &err);
    return tw_build_check(table->plan, status, &err) && add_message_sink(table, output, sink);
}

tw_table *tw_read_kafka(tw_plan *plan, const tw_kafka_read_options *options) {
    bool is_debezium = options->format == TW_KAFKA_DEBEZIUM;
    tw_field *fields = TW_BUILD_ARRAY(plan, tw_field, options->field_count + 1);
    if (!fields) {
        return NULL;
    }
    for (uint32_t index = 0; index < options->field_count; index++) {
        fields[index] = (tw_field){options->fields[index].name, options->fields[index].type};
    }
    fields[options->field_count] =
        is_debezium ? (tw_field){"is_upsert", tw_type_of(TW_BOOL)} : (tw_field){"_metadata", tw_type_of(TW_JSON)};
    tw_node *node = tw_build_source(plan, fields, options->field_count + (is_debezium || options->has_metadata));
    tw_source *source = NULL;
    tw_error err = {0};
    return node && tw_build_check(plan, tw_kafka_source_create(options, &plan->arena, &source, &err), &err)
               ? tw_build_attach(node, source)
               : NULL;
}

bool tw_write_kafka(tw_table *table, const tw_kafka_write_options *options) {
    if (!table) {
        return false;
    }
    tw_sink *sink = NULL;
    tw_error err = {0};
    tw_status status =
        tw_kafka_sink_create(options, table->columns + 1, table->column_count - 1, &table->plan->arena, &sink, &err);
    return tw_build_check(table->plan, status, &err) && add_message_sink(table, &options->output, sink);
}
