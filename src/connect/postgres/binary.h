/* binary.h: values in the form of a binary COPY, which is also that of binary parameters. */
#ifndef TW_CONNECT_POSTGRES_BINARY_H
#define TW_CONNECT_POSTGRES_BINARY_H

#include "base/buffer.h"
#include "connect/postgres/types.h"
#include "value/view.h"

/* The server counts from the year 2000. */
#define TW_PG_EPOCH_MICROSECONDS INT64_C(946684800000000)

/* Writes the `size` low bytes of `number`, highest first, and scribbles on 8 in all. */
TW_INLINE void tw_pg_put_number(char *out, uint64_t number, uint32_t size) {
    tw_store_word(out, __builtin_bswap64(number << (64 - (8 * size))));
}

TW_INLINE TW_MUST_CHECK tw_status tw_pg_add_number(tw_buffer *out, uint64_t number, uint32_t size) {
    TW_TRY(tw_buffer_reserve(out, sizeof number));
    tw_pg_put_number(out->data + out->size, number, size);
    out->size += size;
    return TW_OK;
}

/* Appends the value's size in 4 bytes, -1 for None, and then its bytes. `type` is one that values are sent as. Gives
 * TW_BAD_VALUE if the value does not fit, and sets `*cause` to why. */
TW_MUST_CHECK tw_status tw_pg_add_value(tw_buffer *out, const tw_value *value, const tw_pg_type *type,
                                        const char **cause);

#endif
