/* kafka.h: tables from Kafka's topics, and into them. The builders fail as plan.h describes.
 *
 * The first run that needs librdkafka loads it (libraries.h). It must be 1.9 or later. */
#ifndef THALWEG_KAFKA_H
#define THALWEG_KAFKA_H

#include "thalweg/files.h"
#include "thalweg/messages.h"

/* One of librdkafka's configuration properties. */
typedef struct tw_kafka_setting {
    const char *name, *value;
} tw_kafka_setting;

typedef struct tw_kafka_settings {
    const tw_kafka_setting *items;
    uint32_t count;
} tw_kafka_settings;

typedef enum tw_kafka_format {
    TW_KAFKA_RAW,  /* Two optional bytes fields: the payload and the key. */
    TW_KAFKA_TEXT, /* The same as str, stripped of white space. */
    TW_KAFKA_JSON, /* A message with no payload makes no row. */
    /* Debezium's change events, as JSON. A last bool column, `is_upsert`, is false for a deletion, of which only the
     * key's fields mean anything. With no such fields, the id is that of the message's key. See tw_upserts(). */
    TW_KAFKA_DEBEZIUM,
} tw_kafka_format;

typedef struct tw_kafka_read_options {
    tw_kafka_settings settings;
    const char *topic;
    tw_kafka_format format;
    const tw_source_field *fields;
    uint32_t field_count;
    uint32_t key_field_count; /* So many of the last fields are read from the message's key. */
    bool is_framed;           /* Each payload and key starts with the five bytes of a schema registry. */
    /* Adds a last Json column, `_metadata`, with `timestamp_millis`, `topic`, `partition`, `offset` and `headers`. */
    bool has_metadata;
    /* Reads from the start to the end that the topic has when the run begins, and takes no part in the group. */
    bool is_static;
    bool has_start_time;
    int64_t start_time_ms;
    uint32_t autocommit_ms; /* Where a watermark follows, a message waits this long for others to share its commit. */
    uint64_t max_backlog_rows; /* The most messages in a commit. 0 for no bound. */
} tw_kafka_read_options;

/* The table is append-only. A row's id is a hash of its topic, partition and offset. */
TW_API tw_table *tw_read_kafka(tw_plan *plan, const tw_kafka_read_options *options);

typedef struct tw_kafka_write_options {
    tw_kafka_settings settings;
    tw_message_output output;
    bool is_framed; /* Each payload starts with a zero and `schema_id`, as a schema registry has it. */
    uint32_t schema_id;
} tw_kafka_write_options;

/* In a run that resumes, messages are sent in transactions, each change once. */
TW_API bool tw_write_kafka(tw_table *table, const tw_kafka_write_options *options);

#endif
