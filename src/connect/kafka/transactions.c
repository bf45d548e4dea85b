#include "connect/kafka/transactions.h"

#include <inttypes.h>
#include <stdio.h>

enum { WAIT_TO_ABORT_MS = 1000 };

void tw_kafka_transactions_init(tw_kafka_transactions *self, tw_kafka_client *producer,
                                const tw_sink_history *history) {
    self->producer = producer;
    (void)snprintf(self->name, sizeof self->name, "thalweg-%016" PRIx64 "%016" PRIx64 "-%" PRIx64,
                   history->pipeline.high, history->pipeline.low, history->serial);
}

static tw_kafka_answer ask_to_init(tw_kafka_client *client, void *context, int timeout_ms) {
    (void)context;
    return tw_kafka_answer_of_error(client, tw_kafka.init_transactions(client->handle, timeout_ms));
}

static tw_status read_markers(const tw_kafka_transactions *self, tw_kafka_client *consumer, tw_kafka_list *markers,
                              tw_error *err) {
    const tw_kafka_setting fixed[] = {
        {"group.id", self->name}, {"isolation.level", "read_committed"}, {"enable.auto.commit", "false"}, {0}};
    TW_TRY(tw_kafka_configure(consumer, &(tw_kafka_setting){0}, fixed, err));
    TW_TRY(tw_kafka_connect(consumer, TW_KAFKA_CONSUMER, err));
    return tw_kafka_ask(consumer, tw_kafka_ask_committed, markers, err);
}

tw_status tw_kafka_transactions_recover(tw_kafka_transactions *self, tw_kafka_list *markers, uint64_t *next_time,
                                        tw_error *err) {
    const tw_kafka_client *producer = self->producer;
    TW_TRY(tw_kafka_ask(self->producer, ask_to_init, NULL, err));
    tw_kafka_client consumer = {producer->settings, producer->topic, producer->action, .lead = producer->lead};
    tw_status status = markers->cnt ? read_markers(self, &consumer, markers, err) : TW_OK;
    tw_kafka_disconnect(&consumer);
    *next_time = 0;
    for (int index = 0; index < markers->cnt; index++) {
        *next_time = TW_MAX(*next_time, (uint64_t)TW_MAX(markers->elems[index].offset, 0));
    }
    return status;
}

tw_status tw_kafka_begin(tw_kafka_transactions *self, const char *topic, tw_error *err) {
    tw_kafka_answer answer =
        tw_kafka_answer_of_error(self->producer, tw_kafka.begin_transaction(self->producer->handle));
    if (answer.cause) {
        return tw_kafka_fail(self->producer, err, "%s", answer.cause);
    }
    self->marker = tw_kafka.topic_partition_list_new(1);
    tw_kafka.topic_partition_list_add(self->marker, topic, 0);
    return TW_OK;
}

static tw_kafka_answer ask_to_add_marker(tw_kafka_client *client, void *context, int timeout_ms) {
    const tw_kafka_transactions *self = context;
    rd_kafka_consumer_group_metadata_t *group = tw_kafka.consumer_group_metadata_new(self->name);
    rd_kafka_error_t *error = tw_kafka.send_offsets_to_transaction(client->handle, self->marker, group, timeout_ms);
    tw_kafka.consumer_group_metadata_destroy(group);
    return tw_kafka_answer_of_error(client, error);
}

static tw_kafka_answer ask_to_commit(tw_kafka_client *client, void *context, int timeout_ms) {
    (void)context;
    return tw_kafka_answer_of_error(client, tw_kafka.commit_transaction(client->handle, timeout_ms));
}

static void forget_marker(tw_kafka_transactions *self) {
    tw_kafka.topic_partition_list_destroy(self->marker);
    self->marker = NULL;
}

/* Any error that cannot be retried ends the run. Whether the transaction held or not, the next run finds out. */
tw_status tw_kafka_commit(tw_kafka_transactions *self, uint64_t next_time, tw_error *err) {
    self->marker->elems[0].offset = (int64_t)next_time;
    TW_TRY(tw_kafka_ask(self->producer, ask_to_add_marker, self, err));
    TW_TRY(tw_kafka_ask(self->producer, ask_to_commit, NULL, err));
    forget_marker(self);
    return TW_OK;
}

void tw_kafka_transactions_close(tw_kafka_transactions *self) {
    if (self->marker) {
        (void)tw_kafka_answer_of_error(self->producer,
                                       tw_kafka.abort_transaction(self->producer->handle, WAIT_TO_ABORT_MS));
        forget_marker(self);
    }
}
