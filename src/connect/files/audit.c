/* No notice says where a file was written, so only reading all of it proves that it just grew. A large file's new end
 * is emitted first, and the proof follows here, at a pace that takes about 2% of a core. */
#include "connect/files/watched.h"

enum { FIRST_DELAY_MS = 1000, STEP_MS = 25, STEP_BYTES = 2 << 20, BYTES_PER_OPEN = 16 << 10 };

void tw_audit_request(tw_watched_source *source, tw_watched_file *file) {
    if (tw_list_is_empty(&source->audits)) {
        source->audit_at_ms = tw_steady_ms() + FIRST_DELAY_MS;
    }
    if (!tw_is_listed(&file->audited)) {
        file->audit_offset = 0;
    }
    file->needs_another_audit = file->audit_offset > 0;
    tw_list_add(&source->audits, &file->audited);
}

uint64_t tw_audit_at_ms(const tw_watched_source *source) {
    return tw_list_is_empty(&source->audits) ? TW_NEVER : source->audit_at_ms;
}

static tw_status audit_step(tw_watched_source *self, tw_watched_file *file, uint64_t size, tw_worker *lead) {
    const tw_version *version = &file->kept.version;
    tw_unwrapped open = {.contents.descriptor = -1};
    tw_stamp stamp;
    tw_list_remove(&file->audited);
    if (!tw_file_open(file->node->path, &open.contents.descriptor, &stamp) || open.contents.descriptor < 0) {
        return TW_OK; /* That comes with an event of its own. */
    }
    bool holds = true;
    uint64_t start = file->audit_offset;
    file->audit_offset = version->wrappings ? UINT64_MAX : start + size;
    open.size = stamp.size;
    tw_status status =
        version->wrappings
            ? tw_version_verify_all(version, &self->base.emitter, file->node->path, true, &open, &holds, lead)
            : tw_version_verify(version, &open.contents, start, file->audit_offset, &holds, lead);
    tw_file_close(open.contents.descriptor);
    if (!holds) {
        tw_watched_note(self, file, TW_FILE_SPOILED);
    } else if (file->audit_offset < tw_version_end(&file->kept.version)) {
        tw_list_add(&self->audits, &file->audited);
    } else if (file->needs_another_audit) {
        tw_audit_request(self, file);
    }
    return status;
}

tw_status tw_audit_some(tw_watched_source *source) {
    tw_worker *lead = tw_workers_lead(source->base.host->workers);
    source->audit_at_ms = tw_steady_ms() + STEP_MS;
    for (uint64_t done = 0; done < STEP_BYTES && !tw_list_is_empty(&source->audits);) {
        tw_watched_file *file = TW_OWNER_OF(source->audits.next, tw_watched_file, audited);
        uint64_t end = tw_version_end(&file->kept.version);
        uint64_t size = TW_MIN(end - TW_MIN(file->audit_offset, end), STEP_BYTES);
        done += size + BYTES_PER_OPEN;
        TW_TRY(audit_step(source, file, size, lead));
    }
    return TW_OK;
}
