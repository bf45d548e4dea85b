#include "connect/files/metadata.h"

#include <inttypes.h>

#include "value/json_string.h"

static int64_t modified_s(const tw_stamp *stamp) { return stamp->modified_ns / 1000000000; }

bool tw_metadata_differs(const tw_stamp *a, const tw_stamp *b) {
    return !tw_is_same_file(a, b) || a->size != b->size || modified_s(a) != modified_s(b) || a->owner != b->owner;
}

/* Names need not be UTF-8, but JSON must. */
static tw_status print_name(tw_buffer *json, const char *name) {
    tw_bytes text = {name, strlen(name)};
    TW_TRY(tw_buffer_reserve(json, tw_json_quoted_room(text.size)));
    json->size = (size_t)(tw_json_quote_any_bytes(json->data + json->size, text) - json->data);
    return TW_OK;
}

static tw_status print_owner(tw_buffer *json, uint32_t owner, tw_known_owner *known) {
    tw_mutex_lock(&known->mutex);
    if (!known->is_set || known->owner != owner) {
        known->is_set = true;
        known->owner = owner;
        known->has_name = tw_owner_name(owner, known->name, sizeof known->name);
    }
    tw_status status = known->has_name ? print_name(json, known->name) : tw_buffer_print(json, "null");
    tw_mutex_unlock(&known->mutex);
    return status;
}

tw_status tw_metadata_print(tw_buffer *json, const char *path, const tw_stamp *stamp, tw_known_owner *known) {
    int64_t created_s = 0;
    TW_TRY(tw_path_created_s(path, &created_s) ? tw_buffer_print(json, "{\"created_at\":%" PRId64, created_s)
                                               : tw_buffer_print(json, "{\"created_at\":null"));
    TW_TRY(tw_buffer_print(json, ",\"modified_at\":%" PRId64 ",\"owner\":", modified_s(stamp)));
    TW_TRY(print_owner(json, stamp->owner, known));
    TW_TRY(tw_buffer_print(json, ",\"path\":"));
    TW_TRY(print_name(json, path));
    return tw_buffer_print(json, ",\"size\":%" PRIu64 ",\"seen_at\":%" PRIu64 "}", stamp->size, tw_wall_ms() / 1000);
}
