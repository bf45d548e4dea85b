#include "connect/subscribe/subscribe.h"

#include "connect/subscribe/batches.h"
#include "format/messages.h"

typedef struct {
    tw_sink sink;
    tw_subscriber to;
    tw_encoder *encoder; /* If it wants messages. */
    tw_buffer messages;
    tw_batcher *batcher; /* If it wants Arrow batches. */
} subscription;

static tw_status write_chunk(tw_sink *sink, const tw_chunk *chunk, uint64_t time, tw_worker *worker) {
    subscription *self = (subscription *)sink;
    if (self->batcher) {
        return tw_batcher_add(self->batcher, chunk, time, worker);
    }
    if (!self->to.on_chunk) {
        return TW_OK;
    }
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    tw_chunk shown = *chunk;
    TW_TRY(self->encoder ? tw_encode_messages(self->encoder, chunk, time, &self->messages, worker, &shown) : TW_OK);
    TW_TRY(self->to.on_chunk(self->to.context, &shown, time));
    tw_arena_rewind(&worker->scratch, mark);
    return TW_OK;
}

static tw_status open_sink(tw_sink *sink, tw_memory *memory, tw_workers *workers, tw_error *err) {
    (void)workers;
    subscription *self = (subscription *)sink;
    self->messages = tw_buffer_make(memory);
    tw_sink_history *known = sink->history;
    if (!known || !self->to.on_open) {
        return self->to.on_open ? self->to.on_open(self->to.context, NULL, err) : TW_OK;
    }
    tw_history history = {known->pipeline, known->serial, known->is_new, known->position, known->next_time};
    TW_TRY(self->to.on_open(self->to.context, &history, err));
    known->next_time = TW_MAX(known->next_time, history.next_time);
    return TW_OK;
}

static tw_status settle(tw_sink *sink, tw_buffer *position, tw_error *err) {
    const tw_subscriber *to = &((subscription *)sink)->to;
    tw_bytes given = {0};
    TW_TRY(to->on_settle ? to->on_settle(to->context, &given, err) : TW_OK);
    return tw_buffer_append(position, given.data, given.size);
}

static void close_sink(tw_sink *sink) {
    subscription *self = (subscription *)sink;
    tw_buffer_free(&self->messages);
    if (self->batcher) {
        tw_arrow_export_clear(&self->batcher->batch);
    }
}

static tw_status publish(tw_sink *sink, uint64_t time, tw_error *err) {
    (void)err;
    const subscription *self = (subscription *)sink;
    TW_TRY(self->batcher ? tw_batcher_flush(self->batcher, time) : TW_OK);
    return self->to.on_commit ? self->to.on_commit(self->to.context, time) : TW_OK;
}

static tw_status end(tw_sink *sink, tw_error *err) {
    (void)err;
    const tw_subscriber *to = &((subscription *)sink)->to;
    return to->on_end ? to->on_end(to->context) : TW_OK;
}

tw_status tw_subscription_create(const tw_subscriber *subscriber, const tw_field *fields, uint32_t field_count,
                                 tw_arena *arena, tw_sink **out, tw_error *err) {
    static const tw_sink_class class = {
        .open = open_sink, .write = write_chunk, .publish = publish, .settle = settle, .end = end, .close = close_sink};
    subscription *self = TW_ZEROS(arena, subscription, 1);
    TW_TRY_ALLOC(self);
    if (subscriber->wants_messages) {
        TW_TRY(subscriber->wants_errors ? tw_fail(err, TW_BAD_VALUE, "a message cannot hold an Error") : TW_OK);
        TW_TRY(tw_encoder_create(TW_FORMAT_JSON_LINES, fields, field_count, arena, &self->encoder, err));
    }
    self->sink = (tw_sink){.class = &class,
                           .writes_ahead = !subscriber->on_chunk && !subscriber->on_settle,
                           .calls_back = subscriber->on_chunk || subscriber->on_commit || subscriber->on_end,
                           .wants_errors = subscriber->wants_errors,
                           .waits_for_end = subscriber->waits_for_end};
    if (subscriber->destination) {
        self->sink.destination = tw_arena_copy_text(arena, subscriber->destination);
        TW_TRY_ALLOC(self->sink.destination);
    }
    self->to = *subscriber;
    *out = &self->sink;
    return TW_OK;
}

tw_status tw_arrow_subscription_create(const tw_subscriber *subscriber, const tw_arrow_receiver *receiver,
                                       const tw_field *fields, uint32_t field_count, tw_arena *arena, tw_sink **out,
                                       tw_error *err) {
    if (!receiver->on_batch || subscriber->on_chunk || subscriber->wants_errors || subscriber->wants_messages) {
        return tw_fail(err, TW_BAD_VALUE,
                       "a subscriber to Arrow batches needs on_batch, and gets no chunks, Errors or messages");
    }
    TW_TRY(tw_subscription_create(subscriber, fields, field_count, arena, out, err));
    subscription *self = (subscription *)*out;
    self->sink.writes_ahead = false;
    self->sink.calls_back = true;
    return tw_batcher_create(receiver, subscriber->context, fields, field_count, arena, &self->batcher, err);
}
