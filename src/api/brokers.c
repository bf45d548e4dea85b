/* The builders of message brokers' sources and sinks. */
#include "api/build.h"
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
