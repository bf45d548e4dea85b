#include "connect/kafka/client.h"

#include <stdio.h>
#include <string.h>

#include "base/os_thread.h"

enum {
    FIRST_TIMEOUT_MS = 250, /* Short, so that Ctrl-C is seen. It grows, so that a slow link can answer. */
    LONGEST_TIMEOUT_MS = 8000,
    WAIT_FOR_BROKER_MS = 10000,
    WAIT_FOR_TOPIC_MS = 30000,
    REASON_BYTES = 512,
};

/* Settings */

const char *tw_kafka_setting_of(const tw_kafka_client *self, const char *name) {
    for (uint32_t index = self->settings.count; index-- > 0;) {
        if (strcmp(self->settings.items[index].name, name) == 0) {
            return self->settings.items[index].value;
        }
    }
    return NULL;
}

static const char *brokers_of(const tw_kafka_client *self) {
    const char *brokers = tw_kafka_setting_of(self, "bootstrap.servers");
    return brokers ? brokers : tw_kafka_setting_of(self, "metadata.broker.list");
}

tw_status tw_kafka_client_init(tw_kafka_client *self, tw_kafka_settings settings, const char *topic, const char *action,
                               tw_arena *arena, tw_error *err) {
    tw_kafka_setting *items = TW_ARRAY(arena, tw_kafka_setting, settings.count);
    *self =
        (tw_kafka_client){{items, settings.count}, topic ? tw_arena_copy_text(arena, topic) : NULL, .action = action};
    TW_TRY_ALLOC(items && (self->topic || !topic));
    for (uint32_t index = 0; index < settings.count; index++) {
        items[index] = (tw_kafka_setting){tw_arena_copy_text(arena, settings.items[index].name),
                                          tw_arena_copy_text(arena, settings.items[index].value)};
        TW_TRY_ALLOC(items[index].name && items[index].value);
    }
    if (!brokers_of(self) || !brokers_of(self)[0]) {
        return tw_fail(err, TW_BAD_VALUE, "Kafka's settings need bootstrap.servers, such as 'localhost:9092'");
    }
    /* A consumer would take one that starts with a caret for a pattern. */
    return !topic || (topic[0] && topic[0] != '^')
               ? TW_OK
               : tw_fail(err, TW_BAD_VALUE, "'%s' is not the name of a Kafka topic", topic);
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *client) {
    (void)handle;
    tw_kafka_note_error(client, code, reason);
}

tw_status tw_kafka_configure(tw_kafka_client *self, const tw_kafka_setting *defaults, const tw_kafka_setting *fixed,
                             tw_error *err) {
    TW_TRY(tw_kafka_load(err));
    char reason[REASON_BYTES];
    self->conf = tw_kafka.conf_new();
    tw_kafka.conf_set_opaque(self->conf, self);
    tw_kafka.conf_set_error_cb(self->conf, on_error);
    if (!tw_kafka_setting_of(self, "debug")) {
        tw_kafka.conf_set_log_cb(self->conf, NULL);
    }
    /* Recent versions would send their metrics to any broker that asks. */
    (void)tw_kafka.conf_set(self->conf, "enable.metrics.push", "false", reason, sizeof reason);
    for (; defaults->name; defaults++) {
        (void)tw_kafka.conf_set(self->conf, defaults->name, defaults->value, reason, sizeof reason);
    }
    for (uint32_t index = 0; index < self->settings.count || fixed->name; index++) {
        const tw_kafka_setting *each = index < self->settings.count ? &self->settings.items[index] : fixed++;
        if (tw_kafka.conf_set(self->conf, each->name, each->value, reason, sizeof reason) != TW_KAFKA_CONF_OK) {
            return tw_fail(err, TW_BAD_VALUE, "librdkafka refuses the setting %s: %s", each->name, reason);
        }
    }
    return TW_OK;
}

tw_status tw_kafka_connect(tw_kafka_client *self, unsigned type, tw_error *err) {
    char reason[REASON_BYTES];
    self->handle = tw_kafka.new(type, self->conf, reason, sizeof reason);
    if (!self->handle) {
        return tw_fail(err, TW_BAD_VALUE, "librdkafka refuses these settings: %s", reason);
    }
    self->conf = NULL;
    return TW_OK;
}

void tw_kafka_disconnect(tw_kafka_client *self) {
    if (self->conf) {
        tw_kafka.conf_destroy(self->conf);
    }
    if (self->handle) {
        tw_kafka.destroy_flags(self->handle, TW_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    }
    self->conf = NULL;
    self->handle = NULL;
}

/* Errors */

tw_status tw_kafka_fail(const tw_kafka_client *self, tw_error *err, const char *format, ...) {
    tw_error cause;
    va_list arguments;
    va_start(arguments, format);
    tw_vfail(&cause, TW_IO_FAILED, format, arguments);
    va_end(arguments);
    return self->topic
               ? tw_fail(err, TW_IO_FAILED, "cannot %s Kafka topic '%s' at %s: %s", self->action, self->topic,
                         brokers_of(self), cause.message)
               : tw_fail(err, TW_IO_FAILED, "cannot %s Kafka at %s: %s", self->action, brokers_of(self), cause.message);
}

/* With some of these the library skips the messages at fault, and with the rest it would try for ever. */
static bool may_pass(rd_kafka_resp_err_t code) {
    switch (code) {
    case TW_KAFKA_RESP_ERR__AUTHENTICATION:
    case TW_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case TW_KAFKA_RESP_ERR__BAD_MSG:
    case TW_KAFKA_RESP_ERR__FATAL:
    case TW_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case TW_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case TW_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case TW_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
    case TW_KAFKA_RESP_ERR_INVALID_GROUP_ID:
    case TW_KAFKA_RESP_ERR_INVALID_MSG:
    case TW_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
    case TW_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case TW_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case TW_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
        return false;
    default:
        return true;
    }
}

void tw_kafka_note_error(tw_kafka_client *self, rd_kafka_resp_err_t code, const char *reason) {
    /* A broker that goes down during a login gives that error too, so only at the start is it final. */
    if (!may_pass(code) && !(code == TW_KAFKA_RESP_ERR__AUTHENTICATION && self->has_answered)) {
        (void)(self->failure.status == TW_OK && tw_kafka_fail(self, &self->failure, "%s", reason));
        return;
    }
    if (code != TW_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || !self->trouble[0]) {
        (void)snprintf(self->trouble, sizeof self->trouble, "%s", reason);
    }
    if ((code == TW_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || code == TW_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) &&
        !self->is_lost) {
        tw_error warning;
        tw_kafka_fail(self, &warning, "%s", self->trouble);
        tw_warn(self->lead->all, self->origin, "%s. Trying again", warning.message);
        self->is_lost = true;
    }
}

tw_status tw_kafka_check(tw_kafka_client *self, tw_error *err) {
    if (self->failure.status != TW_OK) {
        *err = self->failure;
        return err->status;
    }
    return tw_check_cancelled_now(self->lead);
}

/* Questions */

tw_kafka_answer tw_kafka_answer_of(rd_kafka_resp_err_t code) {
    return (tw_kafka_answer){code ? tw_kafka.err2str(code) : NULL, may_pass(code)};
}

tw_kafka_answer tw_kafka_answer_of_error(tw_kafka_client *self, rd_kafka_error_t *error) {
    if (!error) {
        return (tw_kafka_answer){0};
    }
    tw_kafka_answer answer = {self->refusal, tw_kafka.error_is_retriable(error)};
    (void)snprintf(self->refusal, sizeof self->refusal, "%s", tw_kafka.error_string(error));
    tw_kafka.error_destroy(error);
    return answer;
}

/* `*patience_ms` may change meanwhile. */
static tw_status ask_within(tw_kafka_client *self, tw_kafka_question *question, void *context,
                            const uint64_t *patience_ms, tw_error *err) {
    uint64_t start_ms = tw_steady_ms();
    tw_retry retry = {0};
    for (int timeout_ms = FIRST_TIMEOUT_MS;; timeout_ms = TW_MIN(2 * timeout_ms, LONGEST_TIMEOUT_MS)) {
        retry.due_ms = tw_steady_ms() + (tw_retry_delay_ms(++retry.failure_count) / 4);
        tw_kafka_answer answer = question(self, context, timeout_ms);
        tw_kafka.poll(self->handle, 0);
        TW_TRY(tw_kafka_check(self, err));
        if (!answer.cause) {
            self->is_lost = false;
            self->has_answered = true;
            return TW_OK;
        }
        if (!answer.may_pass ||
            tw_steady_ms() - start_ms >= TW_MIN(*patience_ms, tw_workers_patience_ms(self->lead->all))) {
            return tw_kafka_fail(self, err, "%s", self->is_lost && answer.may_pass ? self->trouble : answer.cause);
        }
        TW_TRY(tw_retry_wait(&retry, self->lead));
    }
}

tw_status tw_kafka_ask(tw_kafka_client *self, tw_kafka_question *question, void *context, tw_error *err) {
    return ask_within(self, question, context, &(uint64_t){TW_NEVER}, err);
}

typedef struct {
    rd_kafka_topic_t *topic;
    tw_kafka_list *found;
    uint64_t patience_ms;
} listing;

static tw_kafka_answer ask_partitions(tw_kafka_client *client, void *context, int timeout_ms) {
    listing *job = context;
    const rd_kafka_metadata_t *cluster = NULL;
    rd_kafka_resp_err_t code = tw_kafka.metadata(client->handle, !job->topic, job->topic, &cluster, timeout_ms);
    if (code) {
        return tw_kafka_answer_of(code);
    }
    job->patience_ms = WAIT_FOR_TOPIC_MS;
    for (int index = 0; index < cluster->topic_cnt; index++) {
        const rd_kafka_metadata_topic_t *topic = &cluster->topics[index];
        code = job->topic ? topic->err : 0;
        for (int partition = 0; !topic->err && partition < (job->topic ? topic->partition_cnt : 1); partition++) {
            tw_kafka.topic_partition_list_add(job->found, topic->topic, partition);
        }
    }
    tw_kafka.metadata_destroy(cluster);
    if (code == TW_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || (!code && job->topic && !job->found->cnt)) {
        tw_kafka_note_error(client, TW_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, "there is no such topic");
        return (tw_kafka_answer){client->trouble, true};
    }
    return tw_kafka_answer_of(code);
}

tw_status tw_kafka_list_partitions(tw_kafka_client *self, tw_kafka_list **out, tw_error *err) {
    listing job = {self->topic ? tw_kafka.topic_new(self->handle, self->topic, NULL) : NULL, NULL, WAIT_FOR_BROKER_MS};
    if (self->topic && !job.topic) {
        return tw_kafka_fail(self, err, "its name, or a setting for topics, is not valid");
    }
    job.found = tw_kafka.topic_partition_list_new(1);
    tw_status status = ask_within(self, ask_partitions, &job, &job.patience_ms, err);
    if (job.topic) {
        tw_kafka.topic_destroy(job.topic);
    }
    if (status == TW_OK && out) {
        *out = job.found;
    } else {
        tw_kafka.topic_partition_list_destroy(job.found);
    }
    return status;
}

/* A failure may leave some of the list answered, so each try has a copy. */
static tw_kafka_answer ask_about(tw_kafka_client *client, tw_kafka_list *list, int timeout_ms,
                                 rd_kafka_resp_err_t (*call)(rd_kafka_t *, tw_kafka_list *, int)) {
    tw_kafka_list *copy = tw_kafka.topic_partition_list_copy(list);
    rd_kafka_resp_err_t code = call(client->handle, copy, timeout_ms);
    for (int index = 0; !code && index < copy->cnt; index++) {
        code = copy->elems[index].err;
    }
    if (!code) {
        tw_kafka_list asked = *list;
        *list = *copy;
        *copy = asked;
    }
    tw_kafka.topic_partition_list_destroy(copy);
    return tw_kafka_answer_of(code);
}

tw_kafka_answer tw_kafka_ask_committed(tw_kafka_client *client, void *list, int timeout_ms) {
    return ask_about(client, list, timeout_ms, tw_kafka.committed);
}

tw_kafka_answer tw_kafka_ask_offsets(tw_kafka_client *client, void *list, int timeout_ms) {
    return ask_about(client, list, timeout_ms, tw_kafka.offsets_for_times);
}
