/* A commit is published once the brokers have acknowledged all its messages. */
#include <inttypes.h>
#include <stdio.h>

#include "connect/kafka/kafka.h"
#include "connect/kafka/transactions.h"
#include "format/composer.h"

enum {
    NAP_MS = 50,
    QUEUE_NAP_MS = 2,
    /* The library's least, and the most that brokers allow by default. */
    SHORTEST_TIMEOUT_MS = 1000,
    LONGEST_TRANSACTION_MS = 900000,
    FRAME_BYTES = 5,
};

typedef struct {
    tw_sink sink;
    tw_kafka_client client;
    tw_composer composer;
    tw_kafka_transactions transactions; /* In a run that resumes. */
    uint64_t next_time;                 /* 0 until something has been sent. */
    bool is_framed;
    uint32_t schema_id;
    tw_buffer framed;
} kafka_sink;

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *context) {
    (void)handle;
    tw_kafka_client *client = context;
    if (message->err && client->failure.status == TW_OK) {
        tw_kafka_fail(client, &client->failure, "a message for '%s' was not delivered: %s%s%s",
                      tw_kafka.topic_name(message->rkt), tw_kafka.err2str(message->err), client->is_lost ? ". " : "",
                      client->is_lost ? client->trouble : "");
    }
}

/* Without idempotence, a retry can repeat a message or overtake one. But it rules out some values of these. */
static bool may_be_idempotent(const tw_kafka_client *client) {
    static const char *const rivals[] = {"acks",          "request.required.acks",
                                         "retries",       "message.send.max.retries",
                                         "max.in.flight", "max.in.flight.requests.per.connection"};
    for (size_t index = 0; index < TW_COUNT_OF(rivals); index++) {
        const char *value = tw_kafka_setting_of(client, rivals[index]);
        if (value && strcmp(value, "all") != 0 && strcmp(value, "-1") != 0) {
            return false;
        }
    }
    return true;
}

static tw_status connect_producer(kafka_sink *self, tw_workers *workers, tw_error *err) {
    tw_kafka_client *client = &self->client;
    bool is_transactional = self->sink.history != NULL;
    if (!is_transactional && tw_kafka_setting_of(client, "transactional.id")) {
        return tw_fail(err, TW_BAD_VALUE,
                       "only a run with persistence writes to Kafka in transactions. Give it a persistence_config, or "
                       "leave transactional.id out");
    }
    char timeout[sizeof "18446744073709551615"];
    uint64_t longest_ms = is_transactional ? LONGEST_TRANSACTION_MS : INT32_MAX;
    (void)snprintf(timeout, sizeof timeout, "%" PRIu64,
                   TW_MIN(TW_MAX(tw_workers_patience_ms(workers), SHORTEST_TIMEOUT_MS), longest_ms));
    const tw_kafka_setting defaults[] = {
        {"socket.keepalive.enable", "true"},
        {"socket.nagle.disable", "true"},
        {"enable.idempotence", is_transactional || may_be_idempotent(client) ? "true" : "false"},
        {is_transactional ? "transaction.timeout.ms" : "message.timeout.ms", timeout},
        {is_transactional ? "transactional.id" : NULL, self->transactions.name},
        /* Starting over from bootstrap.servers can leave a transaction's call waiting for ever. */
        {"metadata.recovery.strategy", "none"},
        {0}};
    TW_TRY(
        tw_kafka_configure(client, defaults, (tw_kafka_setting[]){{"delivery.report.only.error", "true"}, {0}}, err));
    tw_kafka.conf_set_dr_msg_cb(client->conf, on_delivery);
    return tw_kafka_connect(client, TW_KAFKA_PRODUCER, err);
}

static tw_status resume(kafka_sink *self, tw_kafka_list *partitions, tw_error *err) {
    tw_sink_history *history = self->sink.history;
    TW_TRY(tw_kafka_transactions_recover(&self->transactions, partitions, &self->next_time, err));
    /* A broker forgets the offsets of a group that has been idle for long. */
    self->next_time = TW_MAX(self->next_time, history->position.size ? tw_load_word(history->position.data) : 0);
    history->next_time = TW_MAX(history->next_time, self->next_time);
    self->composer.has_begun |= self->next_time > 0;
    return TW_OK;
}

static tw_status open_sink(tw_sink *sink, tw_memory *memory, tw_workers *workers, tw_error *err) {
    kafka_sink *self = (kafka_sink *)sink;
    self->client.lead = tw_workers_lead(workers);
    self->framed = tw_buffer_make(memory);
    if (sink->history) {
        tw_kafka_transactions_init(&self->transactions, &self->client, sink->history);
    }
    TW_TRY(connect_producer(self, workers, err));
    tw_kafka_list *partitions = NULL;
    TW_TRY(tw_kafka_list_partitions(&self->client, &partitions, err));
    tw_status status = sink->history ? resume(self, partitions, err) : TW_OK;
    tw_kafka.topic_partition_list_destroy(partitions);
    return status;
}

static void close_sink(tw_sink *sink) {
    kafka_sink *self = (kafka_sink *)sink;
    tw_kafka_transactions_close(&self->transactions);
    if (self->client.handle) {
        tw_kafka.purge(self->client.handle, TW_KAFKA_PURGE_F_QUEUE | TW_KAFKA_PURGE_F_INFLIGHT);
    }
    tw_kafka_disconnect(&self->client);
    tw_composer_free(&self->composer);
    tw_buffer_free(&self->framed);
}

static tw_status frame(kafka_sink *self, tw_bytes *payload) {
    char head[FRAME_BYTES] = {0};
    uint32_t big_endian_id = __builtin_bswap32(self->schema_id);
    memcpy(head + 1, &big_endian_id, sizeof big_endian_id);
    self->framed.size = 0;
    TW_TRY(tw_buffer_append(&self->framed, head, sizeof head));
    TW_TRY(tw_buffer_append(&self->framed, payload->data, payload->size));
    *payload = (tw_bytes){self->framed.data, self->framed.size};
    return TW_OK;
}

static rd_kafka_resp_err_t enqueue(rd_kafka_t *handle, const tw_message *message, tw_bytes payload) {
    rd_kafka_headers_t *headers = tw_kafka.headers_new(message->header_count);
    for (const tw_message_header *each = message->headers; each < message->headers + message->header_count; each++) {
        tw_kafka.header_add(headers, each->name, -1, each->value.data, (ptrdiff_t)each->value.size);
    }
    rd_kafka_resp_err_t code =
        tw_kafka.producev(handle, TW_KAFKA_VTYPE_TOPIC, message->topic, TW_KAFKA_VTYPE_MSGFLAGS, TW_KAFKA_MSG_F_COPY,
                          TW_KAFKA_VTYPE_KEY, message->key.data, message->key.size, TW_KAFKA_VTYPE_VALUE, payload.data,
                          payload.size, TW_KAFKA_VTYPE_HEADERS, headers, TW_KAFKA_VTYPE_END);
    if (code) {
        tw_kafka.headers_destroy(headers);
    }
    return code;
}

static tw_status send_one(kafka_sink *self, const tw_message *message, tw_error *err) {
    tw_kafka_client *client = &self->client;
    tw_bytes payload = message->payload;
    TW_TRY(self->is_framed && payload.data ? frame(self, &payload) : TW_OK);
    rd_kafka_resp_err_t code;
    while ((code = enqueue(client->handle, message, payload)) == TW_KAFKA_RESP_ERR__QUEUE_FULL) {
        tw_kafka.poll(client->handle, QUEUE_NAP_MS);
        TW_TRY(tw_kafka_check(client, err));
    }
    if (!code) {
        return TW_OK;
    }
    tw_kafka.poll(client->handle, 0); /* An earlier failure may be the cause. */
    TW_TRY(tw_kafka_check(client, err));
    return tw_kafka_fail(client, err, "a message of %zu bytes for '%s' was refused: %s", payload.size, message->topic,
                         tw_kafka.err2str(code));
}

static tw_status send_messages(void *context, const tw_message *messages, uint32_t count) {
    kafka_sink *self = context;
    tw_error *err = &self->client.lead->error;
    TW_TRY(self->sink.history && !self->transactions.marker
               ? tw_kafka_begin(&self->transactions, messages[0].topic, err)
               : TW_OK);
    for (uint32_t index = 0; index < count; index++) {
        TW_TRY(send_one(self, &messages[index], err));
    }
    return TW_OK;
}

static tw_status write_chunk(tw_sink *sink, const tw_chunk *chunk, uint64_t time, tw_worker *lead) {
    kafka_sink *self = (kafka_sink *)sink;
    self->next_time = time + 1;
    TW_TRY(tw_compose(&self->composer, chunk, time, send_messages, self, lead));
    return tw_check_cancelled(lead);
}

/* Messages time out by themselves, so this ends. */
static tw_status flush(tw_kafka_client *client, tw_error *err) {
    while (tw_kafka.flush(client->handle, NAP_MS) == TW_KAFKA_RESP_ERR__TIMED_OUT) {
        TW_TRY(tw_kafka_check(client, err));
    }
    client->is_lost = false;
    return client->failure.status == TW_OK ? TW_OK : tw_kafka_check(client, err);
}

static tw_status publish(tw_sink *sink, uint64_t time, tw_error *err) {
    (void)time;
    return sink->history ? TW_OK : flush(&((kafka_sink *)sink)->client, err);
}

static tw_status settle(tw_sink *sink, tw_buffer *position, tw_error *err) {
    kafka_sink *self = (kafka_sink *)sink;
    if (self->transactions.marker) {
        TW_TRY(flush(&self->client, err));
        TW_TRY(tw_kafka_commit(&self->transactions, self->next_time, err));
    }
    return tw_buffer_append(position, &self->next_time, sizeof self->next_time);
}

tw_status tw_kafka_sink_create(const tw_kafka_write_options *options, const tw_field *fields, uint32_t field_count,
                               tw_arena *arena, tw_sink **out, tw_error *err) {
    static const tw_sink_class class = {
        .open = open_sink, .write = write_chunk, .publish = publish, .settle = settle, .close = close_sink};
    kafka_sink *self = TW_ZEROS(arena, kafka_sink, 1);
    TW_TRY_ALLOC(self);
    TW_TRY(tw_kafka_client_init(&self->client, options->settings, options->output.topic, "write to", arena, err));
    self->sink = (tw_sink){.class = &class, .destination = self->client.topic};
    self->is_framed = options->is_framed;
    self->schema_id = options->schema_id;
    *out = &self->sink;
    return tw_composer_init(&self->composer, &options->output, fields, field_count, arena, err);
}
