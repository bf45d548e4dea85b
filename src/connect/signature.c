#include "connect/signature.h"

#include "state/layout.h"
#include "value/order_key.h"

tw_status tw_sign_fields(const tw_source_field *fields, uint32_t count, tw_buffer *out) {
    for (const tw_source_field *field = fields; field < fields + count; field++) {
        const char *pointer = field->json_pointer ? field->json_pointer : "";
        TW_TRY(tw_save_bytes(out, (tw_bytes){pointer, strlen(pointer)}));
        TW_TRY(field->has_default ? tw_order_key_append(out, &field->default_value) : TW_OK);
    }
    return TW_OK;
}
