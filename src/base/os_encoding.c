#include "base/os_encoding.h"

#include <errno.h>
#include <iconv.h>

tw_converter *tw_converter_open(const char *encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    return (intptr_t)converter == -1 ? NULL : (tw_converter *)converter;
}

void tw_converter_close(tw_converter *converter) { iconv_close((iconv_t)converter); }

bool tw_convert(tw_converter *converter, tw_bytes *text, char *out, size_t *room) {
    return iconv((iconv_t)converter, text ? (char **)&text->data : NULL, text ? &text->size : NULL, &out, room) !=
               (size_t)-1 ||
           errno != EILSEQ;
}
