/* When a topic's messages become commits, and what is stored of how far it has been read. */
#include "connect/kafka/consumer.h"
#include "connect/kafka/kafka.h"
#include "connect/kafka/rows.h"
#include "connect/signature.h"

enum {
    COMMIT_MS = 50,      /* A backlog is cut into commits of about this long. */
    HEARTBEAT_MS = 1000, /* A group drops a member that does not look for messages. */
    NAP_MS = 50,
    FIRST_ASKING_MS = 1000, /* A question waits behind a fetch, which by default takes up to half of this. */
    MAX_ASKING_MS = 8000,
    ROW_GUESS = 1000000,
};

typedef struct {
    tw_source source;
    tw_kafka_read_options options;
    tw_kafka_consumer consumer;
    tw_kafka_rows rows;
    tw_arena *arena;
    bool has_started;
    bool must_gather;     /* The bell will not ring for what is there. */
    uint64_t gathered_ms; /* By tw_steady_ms(), as are the next two, or 0. */
    uint64_t behind_since_ms, timer_ends_ms;
    bool is_awaited;
    int asking_ms; /* How long to wait for the ends that are awaited, or 0 once they are known. */
} kafka_source;

static tw_status describe(tw_source *source, tw_source_facts *facts, tw_error *err) {
    (void)err;
    const tw_kafka_read_options *options = &((kafka_source *)source)->options;
    *facts = (tw_source_facts){.is_finite = options->is_static && !options->max_backlog_rows && !source->keeper,
                               .is_append_only = true,
                               .has_unique_ids = options->format != TW_KAFKA_DEBEZIUM,
                               .can_be_shared = !options->max_backlog_rows && !(options->is_static && source->keeper),
                               .row_guess = ROW_GUESS};
    return TW_OK;
}

static tw_status open_source(tw_source *source, tw_host *host, const bool *is_observed, tw_error *err) {
    kafka_source *self = (kafka_source *)source;
    tw_kafka_consumer *consumer = &self->consumer;
    consumer->client.lead = tw_workers_lead(host->workers);
    consumer->client.origin = source->origin;
    consumer->label = source->label;
    TW_TRY(tw_kafka_rows_open(&self->rows, source->keeper ? NULL : is_observed, source, self->arena));
    TW_TRY(tw_kafka_consumer_open(consumer, &self->options, host->memory, err));
    source->descriptor = consumer->is_static ? -1 : consumer->bell.read_end;
    return TW_OK;
}

/* Ranks share out the partitions. */
static tw_status outline(tw_source *source, uint64_t *hash) {
    tw_kafka_consumer *consumer = &((kafka_source *)source)->consumer;
    *hash = consumer->shared_count = tw_kafka_partition_count(consumer);
    return TW_OK;
}

static void close_source(tw_source *source) { tw_kafka_consumer_close(&((kafka_source *)source)->consumer); }

/* `read_count` messages are in the commit already. */
static tw_status gather(kafka_source *self, uint64_t read_count, tw_error *err) {
    uint64_t limit = self->options.max_backlog_rows;
    self->consumer.held_limit = (uint32_t)TW_MIN(limit ? limit - read_count : UINT64_MAX, TW_KAFKA_HELD_MESSAGES);
    TW_TRY(tw_kafka_gather(&self->consumer, err));
    self->must_gather = tw_kafka_is_full(&self->consumer);
    self->gathered_ms = tw_steady_ms();
    return TW_OK;
}

/* Rows of one commit never make each other late. */
static uint32_t timer_ms(const kafka_source *self) {
    return self->source.feeds_watermark ? self->options.autocommit_ms : 0;
}

static tw_status note(tw_source *source, tw_error *err) {
    (void)err;
    kafka_source *self = (kafka_source *)source;
    self->is_awaited = true;
    self->asking_ms = FIRST_ASKING_MS;
    return TW_OK;
}

/* While no broker can be reached it does not ask, since that would hold up the other sources. */
static bool lags(kafka_source *self) {
    if (self->asking_ms && !self->consumer.client.is_lost) {
        bool is_answered = tw_kafka_note_ends(&self->consumer, self->asking_ms);
        self->asking_ms = is_answered ? 0 : TW_MIN(2 * self->asking_ms, MAX_ASKING_MS);
    }
    return self->is_awaited = self->is_awaited && (self->asking_ms || tw_kafka_lags(&self->consumer));
}

static tw_status poll_stream(kafka_source *self, bool was_signalled, tw_offer *offer, tw_error *err) {
    tw_kafka_consumer *consumer = &self->consumer;
    uint64_t now_ms = tw_steady_ms();
    if (was_signalled || self->must_gather || now_ms >= self->gathered_ms + HEARTBEAT_MS) {
        TW_TRY(gather(self, 0, err));
        bool is_behind = consumer->held_count || !consumer->has_joined || consumer->client.is_lost ||
                         (self->source.feeds_watermark && tw_kafka_is_behind(consumer));
        self->behind_since_ms = is_behind ? TW_MIN(self->behind_since_ms - 1, now_ms - 1) + 1 : 0;
    }
    uint64_t timer_ends_ms = self->timer_ends_ms ? self->timer_ends_ms : now_ms + timer_ms(self);
    self->timer_ends_ms = consumer->held_count ? timer_ends_ms : 0;
    offer->lags = lags(self);
    offer->has_unit =
        consumer->held_count && (offer->lags || now_ms >= self->timer_ends_ms || tw_kafka_is_full(consumer));
    offer->behind_since_ms = self->behind_since_ms;
    offer->poll_at_ms = TW_MIN(self->gathered_ms + HEARTBEAT_MS,
                               consumer->held_count && !offer->has_unit ? self->timer_ends_ms : TW_NEVER);
    return TW_OK;
}

static tw_status poll_source(tw_source *source, bool was_signalled, tw_offer *offer, tw_error *err) {
    kafka_source *self = (kafka_source *)source;
    bool is_first = !self->has_started;
    self->has_started = true;
    TW_TRY(is_first ? tw_kafka_consumer_start(&self->consumer, source->share, err) : TW_OK);
    if (self->options.is_static) {
        offer->has_unit = offer->lags = is_first || self->consumer.unfinished_count;
        offer->has_ended = !self->options.max_backlog_rows || !self->consumer.unfinished_count;
        return TW_OK;
    }
    TW_TRY(poll_stream(self, was_signalled, offer, err));
    /* Even with no rows, the offsets that the run starts from are worth storing. */
    offer->has_unit |= is_first && source->keeper;
    return TW_OK;
}

typedef struct {
    const kafka_source *source;
    uint32_t step;
    tw_receiver out;
} reading;

static tw_status emit_some(void *context, size_t index, tw_worker *worker) {
    const reading *job = context;
    const tw_kafka_consumer *consumer = &job->source->consumer;
    uint32_t first = (uint32_t)index * job->step;
    return tw_kafka_emit(&job->source->rows, consumer->held + first, TW_MIN(job->step, consumer->held_count - first),
                         job->out, worker);
}

static tw_status emit_held(kafka_source *self, tw_receiver out, tw_worker *lead) {
    uint32_t count = self->consumer.held_count;
    reading job = {self, tw_workers_chunk_rows(lead->all), out};
    /* A subscriber then sees a stream that is kept up with in its own order. */
    bool is_shared = tw_kafka_is_full(&self->consumer) && !self->source.keeps_order;
    TW_TRY(tw_run_tasks(lead, (count + job.step - 1) / job.step, is_shared ? count : 0, emit_some, &job));
    tw_kafka_release(&self->consumer);
    return TW_OK;
}

static tw_status await_news(kafka_source *self, tw_worker *lead) {
    tw_awaited bell = tw_await(self->consumer.bell.read_end);
    tw_wait(&bell, 1, tw_steady_ms() + NAP_MS);
    return tw_check_cancelled_now(lead);
}

static bool is_at_limit(const kafka_source *self, uint64_t read_count) {
    return self->options.max_backlog_rows && read_count >= self->options.max_backlog_rows;
}

static tw_status read_static(kafka_source *self, tw_receiver out, tw_worker *lead) {
    tw_kafka_consumer *consumer = &self->consumer;
    uint64_t moved_ms = tw_steady_ms();
    for (uint64_t count = 0; consumer->unfinished_count && !is_at_limit(self, count);) {
        TW_TRY(gather(self, count, &lead->error));
        moved_ms = consumer->held_count ? self->gathered_ms : moved_ms;
        if (self->gathered_ms - moved_ms >= tw_workers_patience_ms(lead->all)) {
            return tw_kafka_fail(&consumer->client, &lead->error,
                                 "%u of its partitions are not read to the end, and nothing has come for %.0f s. %s",
                                 consumer->unfinished_count, (double)(self->gathered_ms - moved_ms) / 1000,
                                 consumer->client.trouble);
        }
        bool was_empty = !consumer->held_count;
        count += consumer->held_count;
        TW_TRY(emit_held(self, out, lead));
        moved_ms += tw_steady_ms() - self->gathered_ms; /* The pipeline's time is not the broker's. */
        TW_TRY(was_empty && consumer->unfinished_count ? await_news(self, lead) : tw_check_cancelled(lead));
    }
    return TW_OK;
}

/* Partitions come in long stretches, one after another. Before a watermark, a commit therefore takes as much of a
 * backlog as its timer allows, and waits for the rest of that to be fetched. */
static tw_status read_stream(kafka_source *self, tw_receiver out, tw_worker *lead) {
    tw_kafka_consumer *consumer = &self->consumer;
    uint64_t until_ms = tw_steady_ms() + TW_MAX(timer_ms(self), COMMIT_MS);
    self->timer_ends_ms = 0;
    for (uint64_t count = consumer->held_count;; count += consumer->held_count) {
        bool was_full = tw_kafka_is_full(consumer);
        TW_TRY(emit_held(self, out, lead));
        if (is_at_limit(self, count) || tw_steady_ms() >= until_ms ||
            !(was_full || (timer_ms(self) && tw_kafka_is_behind(consumer)))) {
            self->must_gather |= self->source.feeds_watermark; /* To learn that it has caught up. */
            self->behind_since_ms = self->must_gather ? self->behind_since_ms : 0;
            return TW_OK;
        }
        TW_TRY(was_full ? tw_check_cancelled(lead) : await_news(self, lead));
        TW_TRY(gather(self, count, &lead->error));
    }
}

static tw_status read_source(tw_source *source, tw_receiver out, tw_worker *lead) {
    kafka_source *self = (kafka_source *)source;
    return self->options.is_static ? read_static(self, out, lead) : read_stream(self, out, lead);
}

static tw_status settle(tw_source *source, tw_error *err) {
    (void)err;
    kafka_source *self = (kafka_source *)source;
    if (!self->options.is_static) {
        tw_kafka_share_offsets(&self->consumer);
    }
    return TW_OK;
}

/* Persistence. A position is the topic's name, and then each partition's next offset. */

static tw_status sign(tw_source *source, tw_buffer *out) {
    const tw_kafka_read_options *options = &((kafka_source *)source)->options;
    TW_TRY(tw_save_word(out, options->format));
    TW_TRY(tw_save_word(out, options->key_field_count));
    return tw_sign_fields(options->fields, options->field_count, out);
}

static tw_status save(tw_source *source, tw_buffer *out, tw_error *err) {
    (void)err;
    kafka_source *self = (kafka_source *)source;
    TW_TRY(tw_save_bytes(out, (tw_bytes){self->options.topic, strlen(self->options.topic)}));
    for (uint32_t number = 0; number < tw_kafka_partition_count(&self->consumer); number++) {
        TW_TRY(tw_save_word(out, (uint64_t)tw_kafka_partition_at(&self->consumer, number)->next));
    }
    return TW_OK;
}

static tw_status load(tw_source *source, tw_saved position, tw_error *err) {
    kafka_source *self = (kafka_source *)source;
    tw_bytes topic = tw_saved_bytes(&position);
    if (tw_bytes_compare(topic, (tw_bytes){self->options.topic, strlen(self->options.topic)}) != 0) {
        return tw_kafka_fail(&self->consumer.client, err,
                             "the stored offsets are those of topic '%.*s'. Give the source another name",
                             (int)topic.size, topic.data);
    }
    for (uint32_t number = 0; position.size || number < tw_kafka_partition_count(&self->consumer); number++) {
        tw_kafka_partition *each = tw_kafka_partition_at(&self->consumer, number);
        TW_TRY_ALLOC(each);
        each->next = position.size ? (int64_t)tw_saved_word(&position) : TW_KAFKA_OFFSET_BEGINNING;
    }
    return TW_OK;
}

static void merge(tw_source *source, tw_share share, tw_saved position) {
    tw_kafka_consumer *consumer = &((kafka_source *)source)->consumer;
    tw_saved_bytes(&position);
    for (uint32_t number = 0; position.size && number < consumer->shared_count; number++) {
        tw_kafka_partition *each = tw_kafka_partition_at(consumer, number);
        int64_t next = (int64_t)tw_saved_word(&position);
        if (tw_share_has(share, number)) {
            each->next = each->taken = next;
        }
    }
}

tw_status tw_kafka_source_create(const tw_kafka_read_options *options, tw_arena *arena, tw_source **out,
                                 tw_error *err) {
    static const tw_source_keeping keeping = {.sign = sign, .save = save, .load = load, .merge = merge};
    static const tw_source_class class = {.describe = describe,
                                          .open = open_source,
                                          .poll = poll_source,
                                          .read = read_source,
                                          .settle = settle,
                                          .note = note,
                                          .close = close_source,
                                          .outline = outline,
                                          .keeping = &keeping};
    kafka_source *self = TW_ZEROS(arena, kafka_source, 1);
    TW_TRY_ALLOC(self);
    tw_kafka_client *client = &self->consumer.client;
    TW_TRY(tw_kafka_client_init(client, options->settings, options->topic ? options->topic : "", "read", arena, err));
    if (!tw_kafka_setting_of(client, "group.id") || !tw_kafka_setting_of(client, "group.id")[0]) {
        return tw_fail(err, TW_BAD_VALUE, "to read from Kafka, the settings need a group.id");
    }
    self->source = (tw_source){.class = &class, .guessed_name = client->topic, .descriptor = -1};
    self->options = *options;
    self->options.settings = client->settings;
    self->options.topic = client->topic;
    self->consumer.is_static = options->is_static;
    self->consumer.bell = TW_BELL_CLOSED;
    self->arena = arena;
    *out = &self->source;
    return tw_kafka_rows_init(&self->rows, &self->options, arena, err);
}
