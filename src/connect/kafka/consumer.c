#include "connect/kafka/consumer.h"

#include "base/rejection.h"

#include <inttypes.h>
#include <strings.h>

#include "base/os_thread.h"

enum { HELD_BYTES = 32 << 20, WAIT_TO_LEAVE_MS = 2000, LEAVING_STEP_MS = 2 };

static tw_kafka_partition *partitions_of(const tw_kafka_consumer *self) {
    return (tw_kafka_partition *)self->partitions.data;
}

static bool joins_group(const tw_kafka_consumer *self) { return !self->is_static && self->share.index == 0; }

static bool is_own(const tw_kafka_consumer *self, uint32_t number) {
    return number < self->shared_count ? tw_share_has(self->share, number) : self->share.index == 0;
}

tw_kafka_partition *tw_kafka_partition_at(tw_kafka_consumer *self, uint32_t number) {
    /* All that a partition holds was sent after the run began, if it did not exist then. */
    static const tw_kafka_partition added = {
        .next = TW_KAFKA_OFFSET_BEGINNING, .taken = TW_KAFKA_OFFSET_BEGINNING, .safe = TW_KAFKA_OFFSET_INVALID};
    while (tw_kafka_partition_count(self) <= number) {
        if (tw_buffer_append(&self->partitions, &added, sizeof added) != TW_OK) {
            return NULL;
        }
    }
    return partitions_of(self) + number;
}

static tw_kafka_list *list_all(const tw_kafka_consumer *self, int64_t offset) {
    tw_kafka_list *list = tw_kafka.topic_partition_list_new(1);
    for (uint32_t number = 0; number < tw_kafka_partition_count(self); number++) {
        tw_kafka.topic_partition_list_add(list, self->client.topic, (int32_t)number)->offset = offset;
    }
    return list;
}

/* Where to start. That is settled before the group is joined, so that nothing sent meanwhile is missed. */

/* Asks about every partition, each with `offset`, and leaves the answers in `out`. */
static tw_status ask_each(tw_kafka_consumer *self, tw_kafka_question *question, int64_t offset, int64_t *out,
                          tw_error *err) {
    tw_kafka_list *list = list_all(self, offset);
    tw_status status = tw_kafka_ask(&self->client, question, list, err);
    for (int index = 0; index < list->cnt; index++) {
        out[list->elems[index].partition] = list->elems[index].offset;
    }
    tw_kafka.topic_partition_list_destroy(list);
    return status;
}

static bool is_one_of(const char *word, const char *const words[3]) {
    return strcasecmp(word, words[0]) == 0 || strcasecmp(word, words[1]) == 0 || strcasecmp(word, words[2]) == 0;
}

static tw_status start_with_group(tw_kafka_consumer *self, int64_t *committed, int64_t *first, tw_error *err) {
    const char *reset = tw_kafka_setting_of(&self->client, "auto.offset.reset");
    bool takes_all = reset && is_one_of(reset, (const char *[]){"earliest", "beginning", "smallest"});
    bool takes_none = !reset || is_one_of(reset, (const char *[]){"latest", "end", "largest"});
    TW_TRY(ask_each(self, tw_kafka_ask_committed, TW_KAFKA_OFFSET_INVALID, committed, err));
    TW_TRY(ask_each(self, tw_kafka_ask_offsets, TW_KAFKA_OFFSET_BEGINNING, first, err));
    for (uint32_t number = 0; number < tw_kafka_partition_count(self); number++) {
        tw_kafka_partition *each = partitions_of(self) + number;
        if (committed[number] >= first[number] && committed[number] <= each->end) {
            each->next = committed[number];
        } else if (takes_none) {
            each->next = each->end;
        } else if (!takes_all) {
            return tw_kafka_fail(&self->client, err,
                                 "the group has no valid offset in partition %u, and auto.offset.reset is '%s'", number,
                                 reset);
        }
    }
    return TW_OK;
}

static tw_status find_starts(tw_kafka_consumer *self, const tw_kafka_read_options *options, tw_error *err) {
    uint32_t count = tw_kafka_partition_count(self);
    int64_t *found = TW_ZEROS(&self->client.lead->scratch, int64_t, 2 * (size_t)count);
    TW_TRY_ALLOC(found);
    TW_TRY(ask_each(self, tw_kafka_ask_offsets, TW_KAFKA_OFFSET_END, found, err));
    for (uint32_t number = 0; number < count; number++) {
        partitions_of(self)[number].end = found[number];
    }
    if (!options->has_start_time) {
        return self->is_static ? TW_OK : start_with_group(self, found, found + count, err);
    }
    TW_TRY(ask_each(self, tw_kafka_ask_offsets, TW_MAX(options->start_time_ms, 0), found, err));
    for (uint32_t number = 0; number < count; number++) {
        tw_kafka_partition *each = partitions_of(self) + number;
        each->next = found[number] < 0 ? each->end : TW_MIN(found[number], each->end);
    }
    return TW_OK;
}

/* The group */

static tw_kafka_answer change_assignment(tw_kafka_consumer *self, const tw_kafka_list *list, bool is_given) {
    rd_kafka_t *handle = self->client.handle;
    const char *protocol = tw_kafka.rebalance_protocol(handle);
    if (!protocol || strcmp(protocol, "COOPERATIVE") != 0) {
        return tw_kafka_answer_of(tw_kafka.assign(handle, is_given ? list : NULL));
    }
    return tw_kafka_answer_of_error(
        &self->client, (is_given ? tw_kafka.incremental_assign : tw_kafka.incremental_unassign)(handle, list));
}

/* The answer waits until the messages that came before this have been counted. */
static void on_rebalance(rd_kafka_t *handle, rd_kafka_resp_err_t kind, tw_kafka_list *list, void *consumer) {
    (void)handle;
    tw_kafka_consumer *self = consumer;
    if (self->rebalanced) {
        tw_kafka.topic_partition_list_destroy(self->rebalanced);
    }
    self->rebalanced = tw_kafka.topic_partition_list_copy(list);
    self->were_given = kind == TW_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
}

static void store_offsets(tw_kafka_consumer *self) {
    tw_kafka_list *list = tw_kafka.topic_partition_list_new(1);
    for (uint32_t number = 0; number < tw_kafka_partition_count(self); number++) {
        tw_kafka_partition *each = partitions_of(self) + number;
        if (each->is_assigned && each->safe >= 0 && each->safe != each->shared) {
            tw_kafka.topic_partition_list_add(list, self->client.topic, (int32_t)number)->offset = each->shared =
                each->safe;
        }
    }
    /* It fails only for a partition that another member has been given. */
    (void)(list->cnt && tw_kafka.offsets_store(self->client.handle, list));
    tw_kafka.topic_partition_list_destroy(list);
}

static tw_kafka_answer pause_others(const tw_kafka_consumer *self, const tw_kafka_list *given) {
    tw_kafka_list *others = tw_kafka.topic_partition_list_new(1);
    for (int index = 0; index < given->cnt; index++) {
        if (!is_own(self, (uint32_t)given->elems[index].partition)) {
            tw_kafka.topic_partition_list_add(others, self->client.topic, given->elems[index].partition);
        }
    }
    rd_kafka_resp_err_t code = others->cnt ? tw_kafka.pause_partitions(self->client.handle, others) : 0;
    tw_kafka.topic_partition_list_destroy(others);
    return tw_kafka_answer_of(code);
}

static tw_status answer_rebalance(tw_kafka_consumer *self, tw_error *err) {
    tw_kafka_list *list = self->rebalanced;
    for (int index = 0; index < list->cnt; index++) {
        tw_kafka_partition *each = tw_kafka_partition_at(self, (uint32_t)list->elems[index].partition);
        TW_TRY_ALLOC(each);
        each->is_assigned = self->were_given;
        each->is_at_end = false;
        list->elems[index].offset = self->were_given ? each->taken : TW_KAFKA_OFFSET_INVALID;
    }
    self->has_joined = self->were_given || self->has_joined;
    self->rebalanced = NULL;
    tw_kafka_answer answer = change_assignment(self, list, self->were_given);
    answer = answer.cause || !self->were_given ? answer : pause_others(self, list);
    store_offsets(self); /* Other ranks may have read before the group had formed. */
    tw_kafka.topic_partition_list_destroy(list);
    return answer.cause ? tw_kafka_fail(&self->client, err, "%s", answer.cause) : TW_OK;
}

void tw_kafka_share_offsets(tw_kafka_consumer *self) {
    for (uint32_t number = 0; number < tw_kafka_partition_count(self); number++) {
        partitions_of(self)[number].safe = partitions_of(self)[number].next;
    }
    store_offsets(self);
}

/* Starting and ending */

tw_status tw_kafka_consumer_open(tw_kafka_consumer *self, const tw_kafka_read_options *options, tw_memory *memory,
                                 tw_error *err) {
    /* By default a fetcher that has filled its queue rests for a second, however soon that is emptied. */
    static const tw_kafka_setting defaults[] = {
        {"fetch.queue.backoff.ms", "2"}, {"socket.keepalive.enable", "true"}, {0}};
    const tw_kafka_setting fixed[] = {{"auto.offset.reset", "earliest"},
                                      {"enable.auto.offset.store", "false"},
                                      {"enable.partition.eof", "true"},
                                      {self->is_static ? "enable.auto.commit" : NULL, "false"},
                                      {0}};
    self->partitions = tw_buffer_make(memory);
    self->held = (rd_kafka_message_t **)tw_alloc(memory, TW_KAFKA_HELD_MESSAGES * sizeof *self->held);
    TW_TRY_ALLOC(self->held);
    TW_TRY(tw_bell_open(&self->bell, err));
    TW_TRY(tw_kafka_configure(&self->client, defaults, fixed, err));
    tw_kafka.conf_set_rebalance_cb(self->client.conf, on_rebalance);
    TW_TRY(tw_kafka_connect(&self->client, TW_KAFKA_CONSUMER, err));
    tw_kafka_list *listed = NULL;
    TW_TRY(tw_kafka_list_partitions(&self->client, &listed, err));
    uint32_t count = (uint32_t)listed->cnt;
    tw_kafka.topic_partition_list_destroy(listed);
    TW_TRY_ALLOC(tw_kafka_partition_at(self, count - 1));
    tw_arena_mark mark = tw_arena_here(&self->client.lead->scratch);
    TW_TRY(find_starts(self, options, err));
    tw_arena_rewind(&self->client.lead->scratch, mark);
    return TW_OK;
}

static tw_status list_wanted(tw_kafka_consumer *self, tw_kafka_list *wanted, tw_error *err) {
    for (uint32_t number = 0; number < tw_kafka_partition_count(self); number++) {
        tw_kafka_partition *each = partitions_of(self) + number;
        if (each->next > each->end) {
            return tw_kafka_fail(&self->client, err,
                                 "an earlier run read partition %u up to offset %" PRId64 ", but it ends at %" PRId64
                                 ". If the topic has been made anew, give the source another name",
                                 number, each->next, each->end);
        }
        each->taken = each->next;
        each->is_assigned =
            !joins_group(self) && is_own(self, number) && (!self->is_static || TW_MAX(each->next, 0) < each->end);
        if (each->is_assigned) {
            tw_kafka.topic_partition_list_add(wanted, self->client.topic, (int32_t)number)->offset = each->next;
        }
    }
    self->unfinished_count = (uint32_t)wanted->cnt;
    if (joins_group(self)) {
        tw_kafka.topic_partition_list_add(wanted, self->client.topic, -1);
    }
    return TW_OK;
}

tw_status tw_kafka_consumer_start(tw_kafka_consumer *self, tw_share share, tw_error *err) {
    rd_kafka_t *handle = self->client.handle;
    self->share = share;
    tw_kafka.poll_set_consumer(handle);
    self->queue = tw_kafka.queue_get_consumer(handle);
    tw_kafka.queue_io_event_enable(self->queue, self->bell.write_end, "", 1);
    tw_kafka_list *wanted = tw_kafka.topic_partition_list_new(1);
    tw_status status = list_wanted(self, wanted, err);
    rd_kafka_resp_err_t code =
        status == TW_OK ? (joins_group(self) ? tw_kafka.subscribe : tw_kafka.assign)(handle, wanted) : 0;
    tw_kafka.topic_partition_list_destroy(wanted);
    return code ? tw_kafka_fail(&self->client, err, "%s", tw_kafka.err2str(code)) : status;
}

static void drop_held(tw_kafka_consumer *self) {
    for (uint32_t index = 0; index < self->held_count; index++) {
        tw_kafka.message_destroy(self->held[index]);
    }
    self->held_count = 0;
    self->held_bytes = 0;
}

/* This commits the shared offsets, and spares the next run the wait until the group notices that we have gone. */
static void leave_group(tw_kafka_consumer *self) {
    rd_kafka_t *handle = self->client.handle;
    bool is_leaving =
        !tw_kafka_answer_of_error(&self->client, tw_kafka.consumer_close_queue(handle, self->queue)).cause;
    uint64_t until_ms = tw_steady_ms() + (self->client.is_lost ? 0 : WAIT_TO_LEAVE_MS);
    while (is_leaving && !tw_kafka.consumer_closed(handle) && tw_steady_ms() < until_ms) {
        ptrdiff_t count =
            tw_kafka.consume_batch_queue(self->queue, LEAVING_STEP_MS, self->held, TW_KAFKA_HELD_MESSAGES);
        self->held_count = (uint32_t)TW_MAX(count, 0);
        drop_held(self);
        is_leaving = !self->rebalanced || answer_rebalance(self, &(tw_error){0}) == TW_OK;
    }
}

void tw_kafka_consumer_close(tw_kafka_consumer *self) {
    drop_held(self);
    if (self->queue) {
        if (joins_group(self)) {
            leave_group(self);
        }
        tw_kafka.queue_io_event_enable(self->queue, -1, NULL, 0);
        tw_kafka.queue_destroy(self->queue);
    }
    if (self->rebalanced) {
        (void)change_assignment(self, self->rebalanced, false);
        tw_kafka.topic_partition_list_destroy(self->rebalanced);
    }
    tw_kafka_disconnect(&self->client);
    tw_bell_close(&self->bell);
    if (self->held) {
        tw_free(self->partitions.memory, (void *)self->held, TW_KAFKA_HELD_MESSAGES * sizeof *self->held);
    }
    tw_buffer_free(&self->partitions);
}

/* Messages */

static void finish_if_done(tw_kafka_consumer *self, tw_kafka_partition *each, int64_t reached) {
    if (self->is_static && each->is_assigned && reached >= each->end) {
        each->is_assigned = false;
        each->taken = each->end;
        self->unfinished_count--;
    }
}

/* Compaction and transactions leave gaps too, but only deletion moves a partition's start. */
static tw_status check_gap(tw_kafka_consumer *self, const tw_kafka_partition *each, const rd_kafka_message_t *message) {
    tw_kafka_client *client = &self->client;
    int64_t first = 0;
    int64_t end = 0;
    tw_kafka.get_watermark_offsets(client->handle, client->topic, message->partition, &first, &end);
    tw_rejection gap = {TW_REASON_MALFORMED, .position = {TW_AT_OFFSET, message->partition, (uint64_t)each->taken,
                                                          self->label, client->topic}};
    if (message->offset < each->taken) {
        return tw_reject(client->lead, &gap, client->origin, TW_BAD_INPUT,
                         "partition %d of Kafka topic '%s' went back from offset %" PRId64 " to %" PRId64
                         ": it was cut short, or made anew",
                         message->partition, client->topic, each->taken, message->offset);
    }
    return first <= each->taken
               ? TW_OK
               : tw_reject(client->lead, &gap, client->origin, TW_BAD_INPUT,
                           "offsets %" PRId64 " to %" PRId64 " in partition %d of Kafka topic '%s' were deleted before "
                           "they were read",
                           each->taken, TW_MIN(first, message->offset) - 1, message->partition, client->topic);
}

static tw_status take(tw_kafka_consumer *self, const rd_kafka_message_t *message, bool *is_kept) {
    bool is_end = message->err == TW_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message->err && !is_end) {
        tw_kafka_note_error(&self->client, message->err, tw_kafka.message_errstr(message));
        return TW_OK;
    }
    tw_kafka_partition *each = partitions_of(self) + message->partition;
    self->client.is_lost = false;
    if (!each->is_assigned || !is_own(self, (uint32_t)message->partition)) {
        return TW_OK;
    }
    if (TW_UNLIKELY(message->offset != each->taken && each->taken >= 0)) {
        TW_TRY(check_gap(self, each, message));
    }
    *is_kept = !is_end && !(self->is_static && message->offset >= each->end);
    each->is_at_end = is_end;
    each->taken = message->offset + !is_end;
    finish_if_done(self, each, each->taken);
    return TW_OK;
}

bool tw_kafka_is_full(const tw_kafka_consumer *self) {
    return self->held_count >= self->held_limit || self->held_bytes >= HELD_BYTES;
}

tw_status tw_kafka_gather(tw_kafka_consumer *self, tw_error *err) {
    tw_status status = TW_OK;
    tw_bell_silence(&self->bell);
    for (bool has_more = true; status == TW_OK && has_more && !tw_kafka_is_full(self);) {
        rd_kafka_message_t **fetched = self->held + self->held_count;
        uint32_t room = TW_MIN(self->held_limit - self->held_count, TW_CHUNK_ROWS);
        ptrdiff_t count = tw_kafka.consume_batch_queue(self->queue, 0, fetched, room);
        for (ptrdiff_t index = 0; index < count; index++) {
            bool is_kept = false;
            status =
                status == TW_OK && self->client.failure.status == TW_OK ? take(self, fetched[index], &is_kept) : status;
            if (is_kept) {
                self->held_bytes += fetched[index]->len;
                self->held[self->held_count++] = fetched[index];
            } else {
                tw_kafka.message_destroy(fetched[index]);
            }
        }
        has_more = count == room || self->rebalanced;
        status = status == TW_OK && self->rebalanced ? answer_rebalance(self, &self->client.lead->error) : status;
    }
    *err = status == TW_OK ? self->client.failure : self->client.lead->error;
    return status == TW_OK ? err->status : status;
}

void tw_kafka_release(tw_kafka_consumer *self) {
    drop_held(self);
    for (uint32_t number = 0; number < tw_kafka_partition_count(self); number++) {
        partitions_of(self)[number].next = partitions_of(self)[number].taken;
    }
}

bool tw_kafka_is_behind(tw_kafka_consumer *self) {
    bool is_behind = false;
    for (uint32_t number = 0; !is_behind && number < tw_kafka_partition_count(self); number++) {
        const tw_kafka_partition *each = partitions_of(self) + number;
        int64_t first = 0;
        int64_t end = 0;
        if (each->is_assigned && !each->is_at_end) {
            tw_kafka.get_watermark_offsets(self->client.handle, self->client.topic, (int32_t)number, &first, &end);
            is_behind = TW_MAX(each->taken, 0) < TW_MAX(end, each->end);
        }
    }
    return is_behind;
}

bool tw_kafka_note_ends(tw_kafka_consumer *self, int timeout_ms) {
    tw_kafka_list *list = list_all(self, TW_KAFKA_OFFSET_END);
    bool is_answered = !tw_kafka_ask_offsets(&self->client, list, timeout_ms).cause;
    for (int index = 0; is_answered && index < list->cnt; index++) {
        partitions_of(self)[list->elems[index].partition].noted = list->elems[index].offset;
    }
    tw_kafka.topic_partition_list_destroy(list);
    return is_answered;
}

bool tw_kafka_lags(const tw_kafka_consumer *self) {
    bool lags = false;
    for (uint32_t number = 0; number < tw_kafka_partition_count(self); number++) {
        const tw_kafka_partition *each = partitions_of(self) + number;
        int64_t reached = self->held_count ? each->next : each->taken;
        lags |= (each->is_assigned || !self->were_given) && TW_MAX(reached, 0) < each->noted;
    }
    return lags;
}
