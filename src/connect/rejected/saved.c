/* This is part of the stored format. */
#include "connect/rejected/rejected.h"

typedef struct {
    uint64_t number;
    int32_t partition;
    uint32_t others;
    uint32_t status, reason, form, is_unlisted;
} head;

static tw_status save_text(tw_buffer *out, const char *text) {
    return tw_save_bytes(out, (tw_bytes){text, text ? strlen(text) + 1 : 0});
}

static const char *load_text(tw_saved *saved) {
    tw_bytes text = tw_saved_bytes(saved);
    return text.size ? text.data : NULL;
}

static tw_status save(const tw_error *fault, const tw_rejection *rejection, tw_buffer *out) {
    const tw_position *position = &rejection->position;
    head known = {position->number,  position->partition, rejection->others,     fault->status,
                  rejection->reason, position->form,      rejection->is_unlisted};
    TW_TRY(tw_buffer_append(out, &known, sizeof known));
    const char *texts[] = {fault->message, fault->origin, position->source, position->within, rejection->column};
    for (size_t index = 0; index < TW_COUNT_OF(texts); index++) {
        TW_TRY(save_text(out, texts[index]));
    }
    tw_bytes row = rejection->row;
    row.size = rejection->reason == TW_REASON_MALFORMED ? TW_MIN(row.size, TW_MAX_REJECTED_BYTES) : row.size;
    return tw_save_bytes(out, row);
}

tw_status tw_rejection_save(const tw_error *fault, const tw_rejection *rejection, tw_buffer *out) {
    size_t start = out->size;
    tw_status status = save(fault, rejection, out);
    out->size = status == TW_OK ? out->size : start;
    return status;
}

void tw_rejection_load(tw_saved *saved, tw_error *fault, tw_rejection *rejection) {
    const head *known = tw_saved_take(saved, sizeof *known);
    *rejection =
        (tw_rejection){.reason = (tw_reason)known->reason,
                       .position = {(tw_position_form)known->form, known->partition, known->number, NULL, NULL},
                       .others = known->others,
                       .is_unlisted = known->is_unlisted};
    tw_fail(fault, (tw_status)known->status, "%s", load_text(saved));
    tw_error_set_origin(fault, load_text(saved));
    rejection->position.source = load_text(saved);
    rejection->position.within = load_text(saved);
    rejection->column = load_text(saved);
    rejection->row = tw_saved_bytes(saved);
}
