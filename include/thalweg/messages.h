/* messages.h: a table's changes as messages, for a broker. The builder fails as plan.h describes. */
#ifndef THALWEG_MESSAGES_H
#define THALWEG_MESSAGES_H

#include "thalweg/plan.h"

typedef enum tw_payload_kind {
    TW_PAYLOAD_JSON,  /* The line that a JSON Lines file would have. */
    TW_PAYLOAD_DSV,   /* That of a CSV file, with every value in quotes. A sink's first message has the names. */
    TW_PAYLOAD_VALUE, /* One column as it is. */
} tw_payload_kind;

/* Columns are counted from the id, so the first field is 1. Those of a topic, a key or a value hold str or bytes. */
typedef struct tw_message_output {
    const char *topic; /* NULL if `topic_column` has each message's. */
    uint32_t topic_column;
    tw_payload_kind payload;
    char delimiter;        /* For TW_PAYLOAD_DSV. 0 for a comma. */
    uint32_t value_column; /* For TW_PAYLOAD_VALUE. */
    uint32_t key_column;   /* With 0, the key is the 16 bytes of the row's id. */
    const uint32_t *header_columns;
    uint32_t header_count;
    const uint32_t *sort_by;
    uint32_t sort_by_count;
} tw_message_output;

typedef struct tw_message_header {
    const char *name;
    tw_bytes value; /* As the function `to_string` gives it, unless it is binary. */
    bool is_binary;
} tw_message_header;

/* Bytes whose `data` is NULL stand for None. */
typedef struct tw_message {
    const char *topic;
    tw_bytes key, payload;
    const tw_message_header *headers; /* `pathway_time`, `pathway_diff`, and then those of the columns. */
    uint32_t header_count;
} tw_message;

/* The callbacks run as a subscriber's do (subscribe.h). */
typedef struct tw_publisher {
    /* Gets a message for each change, in order. They are borrowed for the call. */
    tw_status (*send)(void *context, const tw_message *messages, uint32_t count);
    /* Returns once the broker has all that was sent. Delivery is then at least once. */
    tw_status (*flush)(void *context);
    void *context;
} tw_publisher;

TW_API bool tw_publish(tw_table *table, const tw_message_output *output, const tw_publisher *publisher);
/* Finds early what would be refused in a table with these fields. */
TW_API TW_MUST_CHECK tw_status tw_check_message_output(const tw_message_output *output, const tw_field *fields,
                                                       uint32_t field_count, tw_error *err);

#endif
