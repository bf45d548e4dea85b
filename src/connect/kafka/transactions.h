/* transactions.h: makes a sink exactly once. Each transaction also commits the sink's next time, as an offset of a
 * consumer group that exists only for that. So the time is stored if, and only if, the messages are. */
#ifndef TW_CONNECT_KAFKA_TRANSACTIONS_H
#define TW_CONNECT_KAFKA_TRANSACTIONS_H

#include "connect/kafka/client.h"
#include "connect/sink.h"

typedef struct {
    tw_kafka_client *producer;
    char name[64];         /* Of that group, and by default the transactional.id. */
    tw_kafka_list *marker; /* The offset that the open transaction will commit. NULL if none is open. */
} tw_kafka_transactions;

void tw_kafka_transactions_init(tw_kafka_transactions *self, tw_kafka_client *producer, const tw_sink_history *history);
/* Ends any transaction of an earlier run's, and only then asks for the time that was stored. 0 if none was. `markers`
 * has the partitions under which it may be. */
TW_MUST_CHECK tw_status tw_kafka_transactions_recover(tw_kafka_transactions *self, tw_kafka_list *markers,
                                                      uint64_t *next_time, tw_error *err);
/* `topic` is that of the first message. */
TW_MUST_CHECK tw_status tw_kafka_begin(tw_kafka_transactions *self, const char *topic, tw_error *err);
TW_MUST_CHECK tw_status tw_kafka_commit(tw_kafka_transactions *self, uint64_t next_time, tw_error *err);
/* Tries briefly to abort one that is open, since it holds readers up. */
void tw_kafka_transactions_close(tw_kafka_transactions *self);

#endif
