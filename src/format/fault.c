#include "format/fault.h"

#include <stdio.h>

#include "value/utf8.h"

tw_excerpt tw_excerpt_of(tw_bytes text) {
    tw_excerpt excerpt = {"'"};
    char *out = excerpt.text + 1;
    const char *limit = excerpt.text + sizeof excerpt.text - sizeof "\\xFF...'";
    while (text.size && out < limit) {
        uint8_t byte = (uint8_t)text.data[0];
        size_t size = tw_utf8_character_size(text);
        if (byte == '\t' || byte == '\n' || byte == '\r') {
            *out++ = '\\';
            *out++ = "tn  r"[byte - '\t'];
        } else if (size == 0 || byte < ' ' || byte == 0x7F) {
            out += snprintf(out, sizeof "\\xFF", "\\x%02X", byte);
            size = 1;
        } else {
            memcpy(out, text.data, size);
            out += size;
        }
        text = (tw_bytes){text.data + size, text.size - size};
    }
    (void)snprintf(out, sizeof "...'", "%s'", text.size ? "..." : "");
    return excerpt;
}

tw_bad_record tw_bad_record_at(size_t record_start, size_t record_end) {
    return (tw_bad_record){record_start, record_end, record_start, TW_NO_FIELD, false, ""};
}

void tw_blame(tw_bad_record *bad, size_t offset, const char *format, ...) {
    bad->offset = offset;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(bad->cause, sizeof bad->cause, format, arguments);
    va_end(arguments);
}

bool tw_blame_encoding(tw_bad_record *bad, const char *records) {
    enum { CONTEXT_BYTES = 20 };
    tw_bytes record = {records + bad->record_start, bad->record_end - bad->record_start};
    size_t at = tw_utf8_valid_size(record);
    if (at == record.size) {
        return false;
    }
    size_t from = at - TW_MIN(at, CONTEXT_BYTES);
    while (from < at && !tw_utf8_character_size((tw_bytes){record.data + from, at - from})) {
        from++;
    }
    tw_bytes context = tw_utf8_trim((tw_bytes){record.data + from, TW_MIN(record.size, at + CONTEXT_BYTES) - from});
    tw_blame(bad, bad->record_start + at,
             "the byte 0x%02X in %s is not valid UTF-8; save the file as UTF-8, or name its encoding, as in "
             "encoding=\"cp1252\"",
             (uint8_t)record.data[at], tw_excerpt_of(context).text);
    return true;
}
