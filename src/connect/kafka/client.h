/* client.h: what a consumer and a producer share: their settings, the errors that reach them, and waiting for answers.
 * A client is used by the lead alone, and its callbacks run within the lead's calls. */
#ifndef TW_CONNECT_KAFKA_CLIENT_H
#define TW_CONNECT_KAFKA_CLIENT_H

#include "connect/kafka/library.h"
#include "connect/retry.h"
#include "thalweg/kafka.h"

typedef struct {
    tw_kafka_settings settings;
    const char *topic;  /* NULL if each message has its own. */
    const char *action; /* For messages: "read" or "write to". */
    const char *origin; /* May be NULL. */
    tw_worker *lead;

    rd_kafka_conf_t *conf; /* Until it is connected. */
    rd_kafka_t *handle;
    bool is_lost; /* No broker can be reached, and the user has been told. */
    bool has_answered;
    char trouble[256]; /* The last error that may pass. */
    char refusal[256]; /* Of the last call that gave an error object. */
    tw_error failure;  /* The first that will not. */
} tw_kafka_client;

/* Checks the settings, and copies them and the topic into `arena`. */
TW_MUST_CHECK tw_status tw_kafka_client_init(tw_kafka_client *self, tw_kafka_settings settings, const char *topic,
                                             const char *action, tw_arena *arena, tw_error *err);
/* The user's value, or NULL. */
const char *tw_kafka_setting_of(const tw_kafka_client *self, const char *name);

/* Makes `conf`, whose callbacks get `self`. It has `defaults` if the library knows them, then the user's settings, and
 * then `fixed`. Each list ends with a NULL name. */
TW_MUST_CHECK tw_status tw_kafka_configure(tw_kafka_client *self, const tw_kafka_setting *defaults,
                                           const tw_kafka_setting *fixed, tw_error *err);
TW_MUST_CHECK tw_status tw_kafka_connect(tw_kafka_client *self, unsigned type, tw_error *err);
/* Waits for nothing that is still to be sent. */
void tw_kafka_disconnect(tw_kafka_client *self);

/* Fails with "cannot <action> Kafka topic '<topic>' at <brokers>: ". */
TW_PRINTF(3) tw_status tw_kafka_fail(const tw_kafka_client *self, tw_error *err, const char *format, ...);
/* Takes an error that answers no call. If it will not pass, it becomes `failure`. */
void tw_kafka_note_error(tw_kafka_client *self, rd_kafka_resp_err_t code, const char *reason);
/* Gives `failure`, or TW_CANCELLED. For after a wait. */
TW_MUST_CHECK tw_status tw_kafka_check(tw_kafka_client *self, tw_error *err);

typedef struct {
    const char *cause; /* NULL if it has been answered. */
    bool may_pass;
} tw_kafka_answer;

tw_kafka_answer tw_kafka_answer_of(rd_kafka_resp_err_t code);
/* Destroys `error`, which may be NULL. The cause lasts until the next such call. */
tw_kafka_answer tw_kafka_answer_of_error(tw_kafka_client *self, rd_kafka_error_t *error);

typedef tw_kafka_answer tw_kafka_question(tw_kafka_client *client, void *context, int timeout_ms);

/* Asks again and again, for as long as the run's patience lasts. Not for a consumer that has begun to read. */
TW_MUST_CHECK tw_status tw_kafka_ask(tw_kafka_client *self, tw_kafka_question *question, void *context, tw_error *err);

/* The first thing to ask. Waits a little for a broker and for the topic, since they may be starting too. Gives the
 * first partition of each topic if the client has none of its own, and otherwise all of its topic's. `out` may be NULL.
 */
TW_MUST_CHECK tw_status tw_kafka_list_partitions(tw_kafka_client *self, tw_kafka_list **out, tw_error *err);

/* Sets each offset to the one that the client's group has committed, or to a negative number. */
tw_kafka_answer tw_kafka_ask_committed(tw_kafka_client *client, void *list, int timeout_ms);
/* Takes each offset as a time, TW_KAFKA_OFFSET_BEGINNING or TW_KAFKA_OFFSET_END, and sets it to that place. */
tw_kafka_answer tw_kafka_ask_offsets(tw_kafka_client *client, void *list, int timeout_ms);

#endif
