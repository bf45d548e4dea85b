/* library.h: all that we use of librdkafka, declared here so that the build needs none of it. A test compares this file
 * with librdkafka's own header, which it includes first. */
#ifndef TW_CONNECT_KAFKA_LIBRARY_H
#define TW_CONNECT_KAFKA_LIBRARY_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define TW_KAFKA_CONSTANTS(X)                                                                                          \
    X(PRODUCER, 0)                                                                                                     \
    X(CONSUMER, 1)                                                                                                     \
    X(CONF_OK, 0)                                                                                                      \
    X(OFFSET_END, -1)                                                                                                  \
    X(OFFSET_BEGINNING, -2)                                                                                            \
    X(OFFSET_INVALID, -1001)                                                                                           \
    X(MSG_F_COPY, 2)                                                                                                   \
    X(DESTROY_F_NO_CONSUMER_CLOSE, 8)                                                                                  \
    X(PURGE_F_QUEUE, 1)                                                                                                \
    X(PURGE_F_INFLIGHT, 2)                                                                                             \
    X(VTYPE_END, 0)                                                                                                    \
    X(VTYPE_TOPIC, 1)                                                                                                  \
    X(VTYPE_VALUE, 4)                                                                                                  \
    X(VTYPE_KEY, 5)                                                                                                    \
    X(VTYPE_MSGFLAGS, 7)                                                                                               \
    X(VTYPE_HEADERS, 10)                                                                                               \
    X(RESP_ERR__BAD_MSG, -199)                                                                                         \
    X(RESP_ERR__BAD_COMPRESSION, -198)                                                                                 \
    X(RESP_ERR__PARTITION_EOF, -191)                                                                                   \
    X(RESP_ERR__ALL_BROKERS_DOWN, -187)                                                                                \
    X(RESP_ERR__TIMED_OUT, -185)                                                                                       \
    X(RESP_ERR__QUEUE_FULL, -184)                                                                                      \
    X(RESP_ERR__ASSIGN_PARTITIONS, -175)                                                                               \
    X(RESP_ERR__NOT_IMPLEMENTED, -170)                                                                                 \
    X(RESP_ERR__AUTHENTICATION, -169)                                                                                  \
    X(RESP_ERR__FATAL, -150)                                                                                           \
    X(RESP_ERR_INVALID_MSG, 2)                                                                                         \
    X(RESP_ERR_UNKNOWN_TOPIC_OR_PART, 3)                                                                               \
    X(RESP_ERR_MSG_SIZE_TOO_LARGE, 10)                                                                                 \
    X(RESP_ERR_TOPIC_EXCEPTION, 17)                                                                                    \
    X(RESP_ERR_INCONSISTENT_GROUP_PROTOCOL, 23)                                                                        \
    X(RESP_ERR_INVALID_GROUP_ID, 24)                                                                                   \
    X(RESP_ERR_INVALID_SESSION_TIMEOUT, 26)                                                                            \
    X(RESP_ERR_TOPIC_AUTHORIZATION_FAILED, 29)                                                                         \
    X(RESP_ERR_GROUP_AUTHORIZATION_FAILED, 30)                                                                         \
    X(RESP_ERR_CLUSTER_AUTHORIZATION_FAILED, 31)

#define TW_KAFKA_ENUMERATOR(name, value) TW_KAFKA_##name = (value),
enum { TW_KAFKA_CONSTANTS(TW_KAFKA_ENUMERATOR) };

/* The members of each struct that we look into. */
#define TW_KAFKA_MESSAGE(X, S)                                                                                         \
    X(S, rd_kafka_resp_err_t, err)                                                                                     \
    X(S, rd_kafka_topic_t *, rkt)                                                                                      \
    X(S, int32_t, partition)                                                                                           \
    X(S, void *, payload)                                                                                              \
    X(S, size_t, len)                                                                                                  \
    X(S, void *, key)                                                                                                  \
    X(S, size_t, key_len)                                                                                              \
    X(S, int64_t, offset)                                                                                              \
    X(S, void *, _private)
#define TW_KAFKA_TOPIC_PARTITION(X, S)                                                                                 \
    X(S, char *, topic)                                                                                                \
    X(S, int32_t, partition)                                                                                           \
    X(S, int64_t, offset)                                                                                              \
    X(S, void *, metadata)                                                                                             \
    X(S, size_t, metadata_size)                                                                                        \
    X(S, void *, opaque)                                                                                               \
    X(S, rd_kafka_resp_err_t, err)                                                                                     \
    X(S, void *, _private)
#define TW_KAFKA_TOPIC_PARTITION_LIST(X, S)                                                                            \
    X(S, int, cnt)                                                                                                     \
    X(S, int, size)                                                                                                    \
    X(S, rd_kafka_topic_partition_t *, elems)
#define TW_KAFKA_METADATA_TOPIC(X, S)                                                                                  \
    X(S, char *, topic)                                                                                                \
    X(S, int, partition_cnt)                                                                                           \
    X(S, struct rd_kafka_metadata_partition *, partitions)                                                             \
    X(S, rd_kafka_resp_err_t, err)
#define TW_KAFKA_METADATA(X, S)                                                                                        \
    X(S, int, broker_cnt)                                                                                              \
    X(S, struct rd_kafka_metadata_broker *, brokers)                                                                   \
    X(S, int, topic_cnt)                                                                                               \
    X(S, rd_kafka_metadata_topic_t *, topics)                                                                          \
    X(S, int32_t, orig_broker_id)                                                                                      \
    X(S, char *, orig_broker_name)

#define TW_KAFKA_STRUCTS(X)                                                                                            \
    X(message, TW_KAFKA_MESSAGE)                                                                                       \
    X(topic_partition, TW_KAFKA_TOPIC_PARTITION)                                                                       \
    X(topic_partition_list, TW_KAFKA_TOPIC_PARTITION_LIST)                                                             \
    X(metadata_topic, TW_KAFKA_METADATA_TOPIC)                                                                         \
    X(metadata, TW_KAFKA_METADATA)

#define TW_KAFKA_FIELD(struct_name, type, name) type name;

#ifndef RD_KAFKA_VERSION
typedef struct rd_kafka_s rd_kafka_t;
typedef struct rd_kafka_conf_s rd_kafka_conf_t;
typedef struct rd_kafka_consumer_group_metadata_s rd_kafka_consumer_group_metadata_t;
typedef struct rd_kafka_error_s rd_kafka_error_t;
typedef struct rd_kafka_headers_s rd_kafka_headers_t;
typedef struct rd_kafka_queue_s rd_kafka_queue_t;
typedef struct rd_kafka_topic_s rd_kafka_topic_t;
typedef struct rd_kafka_topic_conf_s rd_kafka_topic_conf_t;
typedef int rd_kafka_resp_err_t;
typedef unsigned rd_kafka_timestamp_type_t;
#define TW_KAFKA_STRUCT(name, members)                                                                                 \
    typedef struct {                                                                                                   \
        members(TW_KAFKA_FIELD, name)                                                                                  \
    } rd_kafka_##name##_t;
TW_KAFKA_STRUCTS(TW_KAFKA_STRUCT)
#endif

typedef rd_kafka_topic_partition_list_t tw_kafka_list;

/* Each call's result, name and parameters. */
#define TW_KAFKA_CALLS(X)                                                                                              \
    X(rd_kafka_error_t *, abort_transaction, rd_kafka_t *, int)                                                        \
    X(rd_kafka_resp_err_t, assign, rd_kafka_t *, const tw_kafka_list *)                                                \
    X(rd_kafka_error_t *, begin_transaction, rd_kafka_t *)                                                             \
    X(rd_kafka_error_t *, commit_transaction, rd_kafka_t *, int)                                                       \
    X(rd_kafka_resp_err_t, committed, rd_kafka_t *, tw_kafka_list *, int)                                              \
    X(void, conf_destroy, rd_kafka_conf_t *)                                                                           \
    X(rd_kafka_conf_t *, conf_new, void)                                                                               \
    X(int, conf_set, rd_kafka_conf_t *, const char *, const char *, char *, size_t)                                    \
    X(void, conf_set_dr_msg_cb, rd_kafka_conf_t *, void (*)(rd_kafka_t *, const rd_kafka_message_t *, void *))         \
    X(void, conf_set_error_cb, rd_kafka_conf_t *, void (*)(rd_kafka_t *, int, const char *, void *))                   \
    X(void, conf_set_log_cb, rd_kafka_conf_t *, void (*)(const rd_kafka_t *, int, const char *, const char *))         \
    X(void, conf_set_opaque, rd_kafka_conf_t *, void *)                                                                \
    X(void, conf_set_rebalance_cb, rd_kafka_conf_t *,                                                                  \
      void (*)(rd_kafka_t *, rd_kafka_resp_err_t, tw_kafka_list *, void *))                                            \
    X(ptrdiff_t, consume_batch_queue, rd_kafka_queue_t *, int, rd_kafka_message_t **, size_t)                          \
    X(rd_kafka_error_t *, consumer_close_queue, rd_kafka_t *, rd_kafka_queue_t *)                                      \
    X(int, consumer_closed, rd_kafka_t *)                                                                              \
    X(void, consumer_group_metadata_destroy, rd_kafka_consumer_group_metadata_t *)                                     \
    X(rd_kafka_consumer_group_metadata_t *, consumer_group_metadata_new, const char *)                                 \
    X(void, destroy_flags, rd_kafka_t *, int)                                                                          \
    X(const char *, err2str, rd_kafka_resp_err_t)                                                                      \
    X(void, error_destroy, rd_kafka_error_t *)                                                                         \
    X(int, error_is_retriable, const rd_kafka_error_t *)                                                               \
    X(const char *, error_string, const rd_kafka_error_t *)                                                            \
    X(rd_kafka_resp_err_t, flush, rd_kafka_t *, int)                                                                   \
    X(rd_kafka_resp_err_t, get_watermark_offsets, rd_kafka_t *, const char *, int32_t, int64_t *, int64_t *)           \
    X(rd_kafka_resp_err_t, header_add, rd_kafka_headers_t *, const char *, ptrdiff_t, const void *, ptrdiff_t)         \
    X(rd_kafka_resp_err_t, header_get_all, const rd_kafka_headers_t *, size_t, const char **, const void **, size_t *) \
    X(void, headers_destroy, rd_kafka_headers_t *)                                                                     \
    X(rd_kafka_headers_t *, headers_new, size_t)                                                                       \
    X(rd_kafka_error_t *, incremental_assign, rd_kafka_t *, const tw_kafka_list *)                                     \
    X(rd_kafka_error_t *, incremental_unassign, rd_kafka_t *, const tw_kafka_list *)                                   \
    X(rd_kafka_error_t *, init_transactions, rd_kafka_t *, int)                                                        \
    X(void, message_destroy, rd_kafka_message_t *)                                                                     \
    X(const char *, message_errstr, const rd_kafka_message_t *)                                                        \
    X(rd_kafka_resp_err_t, message_headers, const rd_kafka_message_t *, rd_kafka_headers_t **)                         \
    X(int64_t, message_timestamp, const rd_kafka_message_t *, rd_kafka_timestamp_type_t *)                             \
    X(rd_kafka_resp_err_t, metadata, rd_kafka_t *, int, rd_kafka_topic_t *, const rd_kafka_metadata_t **, int)         \
    X(void, metadata_destroy, const rd_kafka_metadata_t *)                                                             \
    X(rd_kafka_t *, new, unsigned, rd_kafka_conf_t *, char *, size_t)                                                  \
    X(rd_kafka_resp_err_t, offsets_for_times, rd_kafka_t *, tw_kafka_list *, int)                                      \
    X(rd_kafka_resp_err_t, offsets_store, rd_kafka_t *, tw_kafka_list *)                                               \
    X(rd_kafka_resp_err_t, pause_partitions, rd_kafka_t *, tw_kafka_list *)                                            \
    X(int, poll, rd_kafka_t *, int)                                                                                    \
    X(rd_kafka_resp_err_t, poll_set_consumer, rd_kafka_t *)                                                            \
    X(rd_kafka_resp_err_t, producev, rd_kafka_t *, ...)                                                                \
    X(rd_kafka_resp_err_t, purge, rd_kafka_t *, int)                                                                   \
    X(void, queue_destroy, rd_kafka_queue_t *)                                                                         \
    X(rd_kafka_queue_t *, queue_get_consumer, rd_kafka_t *)                                                            \
    X(void, queue_io_event_enable, rd_kafka_queue_t *, int, const void *, size_t)                                      \
    X(const char *, rebalance_protocol, rd_kafka_t *)                                                                  \
    X(rd_kafka_error_t *, send_offsets_to_transaction, rd_kafka_t *, const tw_kafka_list *,                            \
      const rd_kafka_consumer_group_metadata_t *, int)                                                                 \
    X(rd_kafka_resp_err_t, subscribe, rd_kafka_t *, const tw_kafka_list *)                                             \
    X(void, topic_destroy, rd_kafka_topic_t *)                                                                         \
    X(const char *, topic_name, const rd_kafka_topic_t *)                                                              \
    X(rd_kafka_topic_t *, topic_new, rd_kafka_t *, const char *, rd_kafka_topic_conf_t *)                              \
    X(rd_kafka_topic_partition_t *, topic_partition_list_add, tw_kafka_list *, const char *, int32_t)                  \
    X(tw_kafka_list *, topic_partition_list_copy, const tw_kafka_list *)                                               \
    X(void, topic_partition_list_destroy, tw_kafka_list *)                                                             \
    X(tw_kafka_list *, topic_partition_list_new, int)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot have them. */
#define TW_KAFKA_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);
typedef struct {
    TW_KAFKA_CALLS(TW_KAFKA_MEMBER)
} tw_kafka_calls;

/* Filled in once tw_kafka_load() has succeeded. */
extern tw_kafka_calls tw_kafka;

TW_MUST_CHECK tw_status tw_kafka_load(tw_error *err);

#endif
