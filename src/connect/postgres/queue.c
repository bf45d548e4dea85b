#include "connect/postgres/queue.h"

enum { FULL_BYTES = 16 << 20, KEPT_BYTES = 1 << 20, NAP_MS = 50 };

tw_status tw_pg_queue_init(tw_pg_queue *queue, tw_host *host, uint64_t max_change_count, tw_error *err) {
    *queue =
        (tw_pg_queue){host, max_change_count, .alarm.bell = TW_BELL_CLOSED, .events = tw_buffer_make(host->memory)};
    tw_mutex_init(&queue->mutex);
    tw_condition_init(&queue->has_changed);
    return tw_bell_open(&queue->alarm.bell, err);
}

void tw_pg_queue_free(tw_pg_queue *queue) {
    tw_buffer_free(&queue->events);
    tw_bell_close(&queue->alarm.bell);
    tw_condition_destroy(&queue->has_changed);
    tw_mutex_destroy(&queue->mutex);
}

void tw_pg_clear_events(tw_buffer *events) {
    events->size = 0;
    if (events->capacity > KEPT_BYTES) {
        tw_buffer_free(events);
    }
}

static void swap(tw_buffer *left, tw_buffer *right) {
    tw_buffer former = *left;
    *left = *right;
    *right = former;
}

static bool has_unit(const tw_pg_queue *queue) { return queue->added_count > queue->taken_count; }

static bool is_full(const tw_pg_queue *queue) {
    return queue->events.size >= FULL_BYTES || (queue->events.size && tw_memory_is_tight(queue->host->memory)) ||
           (queue->max_change_count && queue->change_count >= queue->max_change_count);
}

tw_pg_queue_state tw_pg_queue_look(tw_pg_queue *queue) {
    tw_mutex_lock(&queue->mutex);
    tw_pg_queue_state state = {is_full(queue), queue->safe_count == queue->added_count, queue->wants_scan,
                               queue->is_awaited, queue->safe_lsn};
    tw_mutex_unlock(&queue->mutex);
    return state;
}

tw_status tw_pg_queue_add(tw_pg_queue *queue, tw_buffer *events, uint64_t change_count, const tw_pg_position *position,
                          bool is_scan) {
    tw_mutex_lock(&queue->mutex);
    bool is_announced = has_unit(queue);
    tw_status status = queue->events.size ? tw_buffer_append(&queue->events, events->data, events->size) : TW_OK;
    if (queue->events.size == 0) {
        swap(&queue->events, events);
    }
    if (status == TW_OK) {
        queue->change_count += change_count;
        queue->position = *position;
        queue->added_count++;
        queue->wants_scan &= !is_scan;
    }
    tw_condition_wake_all(&queue->has_changed);
    tw_mutex_unlock(&queue->mutex);
    tw_pg_clear_events(events);
    if (!is_announced) {
        queue->host->wake(queue->host);
    }
    return status;
}

void tw_pg_queue_answer(tw_pg_queue *queue) {
    tw_mutex_lock(&queue->mutex);
    queue->is_awaited = false;
    queue->noted_count = queue->added_count;
    tw_mutex_unlock(&queue->mutex);
    queue->host->wake(queue->host);
}

void tw_pg_queue_fail(tw_pg_queue *queue, const tw_error *failure) {
    tw_mutex_lock(&queue->mutex);
    queue->failure = *failure;
    tw_condition_wake_all(&queue->has_changed);
    tw_mutex_unlock(&queue->mutex);
    queue->host->wake(queue->host);
}

static tw_status check_failure(const tw_pg_queue *queue, tw_error *err) {
    if (has_unit(queue) || queue->failure.status == TW_OK) {
        return TW_OK;
    }
    *err = queue->failure;
    return err->status;
}

tw_status tw_pg_queue_poll(tw_pg_queue *queue, tw_offer *offer, tw_error *err) {
    tw_mutex_lock(&queue->mutex);
    offer->has_unit = has_unit(queue);
    offer->lags = queue->is_awaited || queue->taken_count < queue->noted_count;
    tw_status status = check_failure(queue, err);
    tw_mutex_unlock(&queue->mutex);
    return status;
}

tw_status tw_pg_queue_take(tw_pg_queue *queue, tw_buffer *events, tw_pg_position *position, tw_worker *lead) {
    tw_mutex_lock(&queue->mutex);
    while (!has_unit(queue) && queue->failure.status == TW_OK) {
        tw_condition_wait_ms(&queue->has_changed, &queue->mutex, NAP_MS);
        tw_mutex_unlock(&queue->mutex);
        TW_TRY(tw_check_cancelled_now(lead));
        tw_mutex_lock(&queue->mutex);
    }
    tw_status status = check_failure(queue, &lead->error);
    bool was_full = is_full(queue);
    swap(&queue->events, events);
    *position = queue->position;
    position->definition = queue->wants_scan ? 0 : position->definition; /* A later run would still owe that scan. */
    queue->change_count = 0;
    queue->taken_count = queue->added_count;
    tw_mutex_unlock(&queue->mutex);
    if (was_full) {
        tw_bell_ring(&queue->alarm.bell);
    }
    return status;
}

void tw_pg_queue_settle(tw_pg_queue *queue, uint64_t lsn) {
    tw_mutex_lock(&queue->mutex);
    queue->safe_count = queue->taken_count;
    queue->safe_lsn = lsn;
    tw_mutex_unlock(&queue->mutex);
    tw_bell_ring(&queue->alarm.bell);
}

void tw_pg_queue_note(tw_pg_queue *queue) {
    tw_mutex_lock(&queue->mutex);
    queue->is_awaited = true;
    tw_mutex_unlock(&queue->mutex);
    tw_bell_ring(&queue->alarm.bell);
}

void tw_pg_queue_ask_for_scan(tw_pg_queue *queue) {
    tw_mutex_lock(&queue->mutex);
    queue->wants_scan = true;
    tw_mutex_unlock(&queue->mutex);
    tw_bell_ring(&queue->alarm.bell);
}
