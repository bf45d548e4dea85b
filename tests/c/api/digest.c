#include "api/digest.h"

#include "base/hash.h"
#include "thalweg/subscribe.h"
#include "value/type.h"

uint64_t hash_of_value(tw_value value) {
    if (tw_is_view(value.kind)) {
        return tw_digest(value.kind, tw_hash_bytes(value.as_bytes.data, value.as_bytes.size));
    }
    tw_id id = {0};
    bool has_id = value.kind != TW_ERROR && value.kind != TW_PENDING && tw_id_of(&value, 1, &id) == TW_OK;
    return has_id ? id.high : value.kind;
}

static tw_status note_chunk(void *context, const tw_chunk *chunk, uint64_t time) {
    (void)time;
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        uint64_t hash = 0;
        for (uint32_t column = 0; column < chunk->column_count; column++) {
            hash = tw_digest(hash, hash_of_value(tw_column_get(&chunk->columns[column], row)));
        }
        ((digest *)context)->commit += hash * (uint64_t)(chunk->weights ? chunk->weights[row] : 1);
    }
    return TW_OK;
}

static tw_status note_commit(void *context, uint64_t time) {
    (void)time;
    digest *self = context;
    *self = (digest){.all = tw_digest(self->all, self->commit)};
    return TW_OK;
}

void digest_changes(tw_table *table, digest *out) {
    tw_subscribe(
        table,
        &(tw_subscriber){
            .on_chunk = note_chunk, .on_commit = note_commit, .context = out, .wants_ids = true, .wants_errors = true});
}
