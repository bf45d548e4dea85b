#include "connect/publish/publish.h"

#include "format/composer.h"

typedef struct {
    tw_sink sink;
    tw_publisher to;
    tw_composer composer;
} publishing;

/* The position says only whether anything has been sent. */
static tw_status open_sink(tw_sink *sink, tw_memory *memory, tw_workers *workers, tw_error *err) {
    (void)memory, (void)workers, (void)err;
    const tw_sink_history *history = sink->history;
    ((publishing *)sink)->composer.has_begun |= history && history->position.size && history->position.data[0];
    return TW_OK;
}

static tw_status write_chunk(tw_sink *sink, const tw_chunk *chunk, uint64_t time, tw_worker *lead) {
    publishing *self = (publishing *)sink;
    return tw_compose(&self->composer, chunk, time, self->to.send, self->to.context, lead);
}

static tw_status publish(tw_sink *sink, uint64_t time, tw_error *err) {
    (void)time, (void)err;
    const tw_publisher *to = &((publishing *)sink)->to;
    return sink->history ? TW_OK : to->flush(to->context);
}

static tw_status settle(tw_sink *sink, tw_buffer *position, tw_error *err) {
    (void)err;
    const publishing *self = (publishing *)sink;
    TW_TRY(self->to.flush(self->to.context));
    return tw_buffer_append(position, &self->composer.has_begun, 1);
}

static void close_sink(tw_sink *sink) { tw_composer_free(&((publishing *)sink)->composer); }

tw_status tw_publishing_sink_create(const tw_message_output *output, const tw_publisher *publisher,
                                    const tw_field *fields, uint32_t field_count, tw_arena *arena, tw_sink **out,
                                    tw_error *err) {
    static const tw_sink_class class = {
        .open = open_sink, .write = write_chunk, .publish = publish, .settle = settle, .close = close_sink};
    publishing *self = TW_ZEROS(arena, publishing, 1);
    TW_TRY_ALLOC(self);
    self->sink = (tw_sink){.class = &class, .calls_back = true};
    self->to = *publisher;
    *out = &self->sink;
    return tw_composer_init(&self->composer, output, fields, field_count, arena, err);
}
