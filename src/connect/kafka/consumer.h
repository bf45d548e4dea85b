/* consumer.h: takes a topic's messages, in the order of each partition, and none twice.
 *
 * It keeps each partition's offset itself, and starts from that whenever the partition is assigned. The group's
 * offsets are read once, at the start, and are otherwise only written, for other programs to see.
 *
 * Where ranks share a topic, only the first joins the group. It pauses the others' partitions, and reads any new ones.
 */
#ifndef TW_CONNECT_KAFKA_CONSUMER_H
#define TW_CONNECT_KAFKA_CONSUMER_H

#include "base/buffer.h"
#include "base/os_wait.h"
#include "connect/kafka/client.h"
#include "connect/source.h"

enum { TW_KAFKA_HELD_MESSAGES = 16 * TW_CHUNK_ROWS };

typedef struct {
    int64_t next;   /* After the messages that have been released. It may be TW_KAFKA_OFFSET_BEGINNING. */
    int64_t taken;  /* The same, after those that are held too. */
    int64_t end;    /* When the run began. */
    int64_t safe;   /* What `next` was when the source last settled. */
    int64_t noted;  /* The end that someone waits for. */
    int64_t shared; /* With the group. */
    bool is_assigned;
    bool is_at_end; /* It has said so, and has sent nothing since. */
} tw_kafka_partition;

typedef struct {
    tw_kafka_client client;
    const char *label; /* Of its source. */ /* First, so that callbacks find the rest. */
    bool is_static;
    tw_share share;
    uint32_t shared_count; /* Of the partitions: those that there were at the start. */
    tw_bell bell;          /* Rings when there is news after tw_kafka_gather() has found none. */
    rd_kafka_queue_t *queue;
    tw_buffer partitions;
    uint32_t unfinished_count; /* Of a static one's partitions. */
    bool has_joined;
    tw_kafka_list *rebalanced; /* Partitions that the group has given or taken, and that await our answer. */
    bool were_given;

    rd_kafka_message_t **held;
    uint32_t held_count, held_limit;
    uint64_t held_bytes;
} tw_kafka_consumer;

static inline uint32_t tw_kafka_partition_count(const tw_kafka_consumer *self) {
    return (uint32_t)(self->partitions.size / sizeof(tw_kafka_partition));
}

/* Adds it if it is new. NULL if memory ran out. */
tw_kafka_partition *tw_kafka_partition_at(tw_kafka_consumer *self, uint32_t number);

/* `client` has been set up. Finds where each partition starts and ends. */
TW_MUST_CHECK tw_status tw_kafka_consumer_open(tw_kafka_consumer *self, const tw_kafka_read_options *options,
                                               tw_memory *memory, tw_error *err);
/* Starts to fetch, from each partition's `next`. */
TW_MUST_CHECK tw_status tw_kafka_consumer_start(tw_kafka_consumer *self, tw_share share, tw_error *err);
/* Follows every open, even a failed one. */
void tw_kafka_consumer_close(tw_kafka_consumer *self);

/* Adds to `held` what has been fetched, until that is full. Never waits. */
TW_MUST_CHECK tw_status tw_kafka_gather(tw_kafka_consumer *self, tw_error *err);
bool tw_kafka_is_full(const tw_kafka_consumer *self);
/* The held messages have been read. */
void tw_kafka_release(tw_kafka_consumer *self);
/* Whether a broker has said that it has more. */
bool tw_kafka_is_behind(tw_kafka_consumer *self);
/* Asks where each partition ends now, and gives false if no answer comes in that time. */
bool tw_kafka_note_ends(tw_kafka_consumer *self, int timeout_ms);
/* Whether a message before those ends has yet to be released, in a partition that is or may become ours. */
bool tw_kafka_lags(const tw_kafka_consumer *self);
/* Lets the group know of the messages that have been released. */
void tw_kafka_share_offsets(tw_kafka_consumer *self);

#endif
