#include "connect/kafka/metadata.h"

#include "value/base64.h"
#include "value/builder.h"
#include "value/json_string.h"
#include "value/number.h"

enum { USUAL_BYTES = 192 };

static tw_status add_text(tw_builder *json, const char *text) { return tw_builder_add(json, text, strlen(text)); }

static tw_status add_number(tw_builder *json, const char *before, int64_t number) {
    TW_TRY(add_text(json, before));
    TW_TRY(tw_builder_reserve(json, TW_NUMBER_TEXT_BYTES));
    json->at = tw_print_int(json->at, number);
    return TW_OK;
}

static tw_status add_name(tw_builder *json, const char *before, const char *name) {
    tw_bytes text = {name, strlen(name)};
    TW_TRY(add_text(json, before));
    TW_TRY(tw_builder_reserve(json, tw_json_quoted_room(text.size)));
    json->at = tw_json_quote_any_bytes(json->at, text);
    return TW_OK;
}

static tw_status add_header(tw_builder *json, const char *before, const char *name, tw_bytes value) {
    TW_TRY(add_name(json, before, name));
    if (!value.data) {
        return add_text(json, ",null]");
    }
    TW_TRY(add_text(json, ",\""));
    TW_TRY(tw_builder_reserve(json, tw_base64_size(value.size)));
    json->at = tw_base64_print(json->at, value);
    return add_text(json, "\"]");
}

tw_status tw_kafka_metadata_of(const rd_kafka_message_t *message, const char *topic, tw_arena *arena, tw_view *out) {
    tw_builder json;
    TW_TRY(tw_builder_open(&json, USUAL_BYTES, arena));
    int64_t time_ms = tw_kafka.message_timestamp(message, NULL);
    TW_TRY(time_ms < 0 ? add_text(&json, "{\"timestamp_millis\":null")
                       : add_number(&json, "{\"timestamp_millis\":", time_ms));
    TW_TRY(add_name(&json, ",\"topic\":", topic));
    TW_TRY(add_number(&json, ",\"partition\":", message->partition));
    TW_TRY(add_number(&json, ",\"offset\":", message->offset));
    TW_TRY(add_text(&json, ",\"headers\":["));
    rd_kafka_headers_t *headers = NULL;
    bool has_headers = tw_kafka.message_headers(message, &headers) == 0;
    const char *name = NULL;
    const void *value = NULL;
    for (size_t index = 0, size = 0; has_headers && !tw_kafka.header_get_all(headers, index, &name, &value, &size);
         index++) {
        TW_TRY(add_header(&json, index ? ",[" : "[", name, (tw_bytes){value, size}));
    }
    TW_TRY(add_text(&json, "]}"));
    *out = tw_view_of(json.data, tw_builder_bytes(&json).size);
    return TW_OK;
}
