#include "connect/files/timing.h"

#include "base/error.h"
#include "base/os_thread.h"

enum {
    /* Steps that follow each other at once, such as git's unlink and create, or sed's close and rename, are under a
     * millisecond apart. The rest of this is for the scheduler. */
    GRACE_MS = 6,
    /* Unlinking gives notice first, and returns only once it has freed the file's pages. */
    FREED_BYTES_PER_MS = 4 << 20,
    REST_MS = 100,
    STAGING_MS = 500,
    /* A log that is begun or rotated may never rest. Reading a new file early retracts nothing, so it waits less. */
    MAX_NEW_WAIT_MS = 1000,
    MAX_WAIT_MS = 5000,
    MAX_STAGING_WAIT_MS = 60000,
};

void tw_timing_note(tw_timing *timing, tw_file_event event, uint64_t now_ms) {
    timing->first_ms = timing->first_ms ? timing->first_ms : now_ms;
    timing->last_ms = now_ms;
    timing->must_rest = false;
    switch (event) {
    case TW_FILE_APPEARED:
        timing->presence = TW_FILE_IS_PRESENT;
        timing->is_unannounced = timing->was_read;
        break;
    case TW_FILE_DIFFERS:
        timing->is_unannounced = true;
        break;
    case TW_FILE_CREATED:
        timing->is_rewritten = timing->is_unannounced = true;
        timing->write_count++;
        break;
    case TW_FILE_WRITTEN:
        timing->is_open = true;
        timing->write_count++;
        break;
    case TW_FILE_ARRIVED:
    case TW_FILE_CLOSED:
        timing->is_rewritten |= event == TW_FILE_ARRIVED;
        timing->has_arrived = event == TW_FILE_ARRIVED;
        timing->is_open = timing->is_unannounced = false;
        break;
    case TW_FILE_DELETED:
    case TW_FILE_LEFT:
        timing->presence = event == TW_FILE_DELETED ? TW_FILE_IS_DELETED : TW_FILE_IS_AWAY;
        timing->is_rewritten = true;
        timing->left_in_a_crowd = tw_is_machine_crowded();
        timing->is_open = timing->has_arrived = timing->is_renamed = false;
        break;
    case TW_FILE_RENAMED:
        timing->is_renamed = true;
        break;
    case TW_FILE_SPOILED:
        timing->is_rewritten = true;
        break;
    case TW_FILE_TOUCHED:
        break;
    }
}

void tw_timing_begin_read(tw_timing *timing) {
    timing->was_read = true;
    timing->is_initial = timing->has_arrived = timing->is_renamed = timing->is_rewritten = timing->must_rest = false;
    timing->first_ms = timing->last_ms = 0;
}

static uint64_t quiet_ms(const tw_timing *timing) {
    if (timing->presence != TW_FILE_IS_PRESENT) {
        bool may_be_backup = timing->presence == TW_FILE_IS_AWAY && !timing->is_renamed;
        uint64_t grace_ms = TW_MIN(GRACE_MS + (timing->size / FREED_BYTES_PER_MS), REST_MS);
        return may_be_backup || timing->left_in_a_crowd ? REST_MS : grace_ms;
    }
    if (timing->is_initial) {
        return 0;
    }
    if (!timing->was_read && timing->has_staging_name) {
        return STAGING_MS;
    }
    bool only_grew = timing->was_read && !timing->is_rewritten && !timing->is_one_record;
    if (timing->must_rest || (tw_may_be_writing(timing) && !only_grew)) {
        return REST_MS;
    }
    /* A new file may be about to be renamed. One that was renamed away and written anew may leave a backup to remove.
     */
    return timing->has_arrived || (timing->was_read && !timing->is_renamed) ? 0 : GRACE_MS;
}

static uint64_t overdue_ms(const tw_timing *timing) {
    if (!timing->was_read && timing->has_staging_name) {
        return timing->first_ms + MAX_STAGING_WAIT_MS;
    }
    return timing->first_ms + (timing->was_read || timing->is_one_record ? MAX_WAIT_MS : MAX_NEW_WAIT_MS);
}

uint64_t tw_timing_due_ms(const tw_timing *timing) {
    return TW_MIN(timing->last_ms + quiet_ms(timing), overdue_ms(timing));
}

bool tw_is_overdue(const tw_timing *timing, uint64_t now_ms) { return now_ms >= overdue_ms(timing); }

bool tw_has_rested(const tw_timing *timing, uint64_t now_ms) {
    return timing->is_initial || now_ms >= timing->last_ms + REST_MS || tw_is_overdue(timing, now_ms);
}
