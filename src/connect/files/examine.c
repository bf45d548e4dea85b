#include "connect/files/watched.h"

/* A file is verified whole while that is cheap: always if it is small, and now and then if it is middling. */
enum {
    SMALL_BYTES = 1 << 20,
    MIDDLING_BYTES = 16 << 20,
    VERIFIED_BYTES_PER_MS = 80 << 10,
    VERIFIED_END_BYTES = 16 << 10,
};

static bool can_afford_all(const tw_watched_file *file, uint64_t now_ms) {
    uint64_t earned = SMALL_BYTES + ((now_ms - TW_MIN(file->verified_ms, now_ms)) * VERIFIED_BYTES_PER_MS);
    return tw_version_end(&file->kept.version) <= TW_MIN(earned, MIDDLING_BYTES);
}

/* An edit that changes a length moves all that follows it, so the end shows nearly every one. */
static tw_status verify(tw_watched_source *self, tw_watched_file *file, uint64_t now_ms, tw_verdict *verdict,
                        tw_worker *worker) {
    const tw_version *version = &file->kept.version;
    tw_unwrapped open = {.contents.descriptor = -1};
    if (!tw_file_open(file->node->path, &open.contents.descriptor, &verdict->stamp)) {
        verdict->kind = TW_CHANGE_UNREADABLE;
        return tw_report_unreadable(&self->base.emitter, file->node->path, worker);
    }
    if (open.contents.descriptor < 0) {
        verdict->kind = TW_CHANGE_GONE;
        return TW_OK;
    }
    bool verifies_all =
        file->timing.is_rewritten || file->timing.is_initial || version->wrappings || can_afford_all(file, now_ms);
    bool is_watched = self->base.options.is_watched;
    open.size = verdict->stamp.size;
    uint64_t end = tw_version_end(version);
    bool holds = false;
    tw_status status =
        verifies_all
            ? tw_version_verify_all(version, &self->base.emitter, file->node->path, is_watched, &open, &holds, worker)
            : tw_version_verify(version, &open.contents, end - VERIFIED_END_BYTES, UINT64_MAX, &holds, worker);
    verdict->kind = open.is_cut_short && is_watched ? TW_CHANGE_UNREADABLE : verdict->kind;
    if (status == TW_OK && holds) {
        status = file->kept.omitted_until
                     ? TW_OK
                     : tw_version_compact(&file->kept.version, &open.contents, &self->spool, worker);
        verdict->kind = open.size > end ? TW_CHANGE_APPENDED : TW_CHANGE_NONE;
        verdict->needs_audit = !verifies_all;
        file->verified_ms = verifies_all ? now_ms : file->verified_ms;
    }
    tw_file_close(open.contents.descriptor);
    return status;
}

static tw_status examine_append_only(tw_watched_source *self, tw_watched_file *file, uint64_t now_ms,
                                     tw_verdict *verdict, tw_worker *worker) {
    TW_TRY(verify(self, file, now_ms, verdict, worker));
    bool is_edited =
        verdict->kind == TW_CHANGE_REWRITTEN || (verdict->kind == TW_CHANGE_APPENDED && file->timing.is_one_record);
    if (is_edited && !tw_has_rested(&file->timing, now_ms)) {
        file->timing.is_rewritten = file->timing.must_rest = true;
        verdict->kind = TW_CHANGE_UNSETTLED;
        return TW_OK;
    }
    return is_edited ? tw_fail_not_append_only(&self->base, &file->kept, "what was read from it has changed", worker)
                     : TW_OK;
}

/* Whether a file that did more than grow can be read now. If not, its timing is made to wait. */
static bool has_settled(tw_timing *timing, const tw_stamp *stamp, bool has_moved_on, uint64_t now_ms) {
    if (timing->is_unannounced && has_moved_on) {
        tw_timing_note(timing, TW_FILE_DIFFERS, now_ms);
    }
    /* The first step of a save can show before its notice comes, and so can an append's new time before its size. */
    bool is_doubtful = stamp->size == 0 || (!timing->is_rewritten && stamp->size > MIDDLING_BYTES);
    timing->must_rest = (is_doubtful || tw_may_be_writing(timing)) && !tw_has_rested(timing, now_ms);
    return !timing->must_rest;
}

tw_status tw_examine(tw_watched_source *source, tw_watched_file *file, uint64_t now_ms, tw_verdict *verdict,
                     tw_worker *worker) {
    *verdict = (tw_verdict){.kind = TW_CHANGE_GONE};
    tw_timing *timing = &file->timing;
    const tw_stamp *stamp = &verdict->stamp;
    if (file->node->kind == TW_PATH_FILE && !tw_path_stamp(file->node->path, &verdict->stamp, NULL)) {
        verdict->kind = TW_CHANGE_UNREADABLE;
        return tw_report_unreadable(&source->base.emitter, file->node->path, worker);
    }
    if (stamp->kind != TW_PATH_FILE) {
        return TW_OK;
    }
    bool has_moved_on = !tw_is_same_stamp(stamp, &file->seen_stamp);
    file->seen_stamp = *stamp;
    verdict->kind = tw_version_has_records(&file->kept.version) ? TW_CHANGE_REWRITTEN : TW_CHANGE_NEW;
    if (verdict->kind == TW_CHANGE_NEW) {
        return TW_OK;
    }
    timing->is_rewritten |= !tw_is_same_file(stamp, &file->read_stamp) || stamp->size < file->read_stamp.size;
    if (source->base.options.is_append_only) {
        return examine_append_only(source, file, now_ms, verdict, worker);
    }
    bool has_grown = stamp->size > file->read_stamp.size;
    if (!timing->is_rewritten && !source->base.options.skips_contents &&
        (has_grown ? !timing->is_one_record : stamp->modified_ns == file->read_stamp.modified_ns)) {
        TW_TRY(verify(source, file, now_ms, verdict, worker));
        timing->is_rewritten =
            verdict->kind == TW_CHANGE_REWRITTEN || (verdict->kind == TW_CHANGE_APPENDED && timing->is_one_record);
        verdict->kind = timing->is_rewritten ? TW_CHANGE_REWRITTEN : verdict->kind;
    }
    if (verdict->kind == TW_CHANGE_REWRITTEN && !has_settled(timing, stamp, has_moved_on, now_ms)) {
        verdict->kind = TW_CHANGE_UNSETTLED;
    }
    return TW_OK;
}
