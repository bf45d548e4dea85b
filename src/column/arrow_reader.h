/* arrow_reader.h: how one Arrow array is read as a type. Only the arrow_*.c files that import use this. */
#ifndef TW_COLUMN_ARROW_READER_H
#define TW_COLUMN_ARROW_READER_H

#include "column/column.h"
#include "thalweg/arrow.h"

typedef enum {
    TW_ARROW_UNKNOWN,
    TW_ARROW_NULLS,
    TW_ARROW_BITS,
    TW_ARROW_SIGNED,
    TW_ARROW_UNSIGNED,
    TW_ARROW_FLOATS,
    TW_ARROW_DECIMALS,
    TW_ARROW_SPANS, /* Bytes between offsets. */
    TW_ARROW_VIEWS,
    TW_ARROW_FIXED_BYTES,
    TW_ARROW_LISTS,
    TW_ARROW_LIST_VIEWS,
    TW_ARROW_FIXED_LISTS,
    TW_ARROW_STRUCTS,
} tw_arrow_layout;

typedef struct tw_arrow_reader tw_arrow_reader;
struct tw_arrow_reader {
    const struct ArrowArray *array;
    const char *name;
    tw_type type;
    tw_kind kind;    /* Of the values that it gives: the type's, unless that leaves it open. */
    tw_kind natural; /* What the values are by themselves. */
    tw_arrow_layout layout;
    int64_t width; /* Of a value or an offset in bytes, or of a fixed-size list in items. */
    int64_t scale; /* Nanoseconds in a time's unit, a decimal's places, and otherwise 1. */
    bool is_date;
    tw_arrow_reader *dictionary; /* If it is set, this array holds positions in that. */
    tw_arrow_reader *children;   /* One per field of a struct, or per item type of a list. */
    uint32_t child_count;
};

static inline bool tw_arrow_is_list(tw_arrow_layout layout) {
    return layout >= TW_ARROW_LISTS && layout < TW_ARROW_STRUCTS;
}

/* Checks that these are a batch's. `array` may be NULL. */
TW_MUST_CHECK tw_status tw_arrow_check_batch(const struct ArrowSchema *schema, const struct ArrowArray *array,
                                             tw_error *err);

/* Sets what the schema's format says, and unless `name` is NULL, gives the format's name for messages. */
TW_MUST_CHECK tw_status tw_arrow_parse_format(const char *column, const struct ArrowSchema *schema, uint32_t depth,
                                              tw_arrow_reader *out, const char **name, tw_error *err);

/* Gives TW_BAD_TYPE, and names the field, if its type cannot be read from the array. */
TW_MUST_CHECK tw_status tw_arrow_reader_make(const tw_field *field, const struct ArrowSchema *schema,
                                             const struct ArrowArray *array, tw_arrow_style style, tw_arena *arena,
                                             tw_arrow_reader *out, tw_error *err);

/* A position `at` counts from the start of the buffers, and so includes the array's offset. */

TW_INLINE bool tw_arrow_bit(const void *bits, int64_t at) { return (((const uint8_t *)bits)[at >> 3] >> (at & 7)) & 1; }

TW_INLINE bool tw_arrow_may_be_null(const struct ArrowArray *array) { return array->null_count && array->buffers[0]; }

/* From the second buffer, whose elements have `width` bytes and need not be aligned. */
TW_INLINE int64_t tw_arrow_integer(const struct ArrowArray *array, int64_t width, bool is_signed, int64_t at) {
    const char *element = (const char *)array->buffers[1] + (at * width);
    uint64_t word = 0;
    /* A copy whose size is no constant stalls the read that follows it. */
    if (width == sizeof(uint64_t)) {
        word = tw_load_word(element);
    } else if (width == sizeof(uint32_t)) {
        uint32_t half;
        memcpy(&half, element, sizeof half);
        word = half;
    } else {
        memcpy(&word, element, (size_t)width);
    }
    int unused_bits = 64 - (8 * (int)width);
    return is_signed ? (int64_t)(word << unused_bits) >> unused_bits : (int64_t)word;
}

TW_INLINE tw_bytes tw_arrow_viewed_bytes(const struct ArrowArray *array, int64_t at) {
    enum { INLINE_BYTES = 12 };
    struct {
        uint32_t size, prefix, buffer, offset;
    } view;
    const char *cell = (const char *)array->buffers[1] + (at * sizeof view);
    memcpy(&view, cell, sizeof view);
    return (tw_bytes){view.size <= INLINE_BYTES ? cell + sizeof view.size
                                                : (const char *)array->buffers[2 + view.buffer] + view.offset,
                      view.size};
}

#define TW_ARROW_STRAY_NULL "a null, where its type is not optional"

/* The first null among `count` rows from `first` on, or -1. Rows count from the array's offset. */
int64_t tw_arrow_find_null(const tw_arrow_reader *reader, int64_t first, int64_t count);

typedef struct {
    int64_t first, count;
} tw_arrow_range;

/* The rows of its child that a list has. */
tw_arrow_range tw_arrow_items(const tw_arrow_reader *list, int64_t at);

typedef struct {
    tw_arena *arena;
    const char *fault; /* After TW_BAD_VALUE: a phrase that follows "holds". */
} tw_arrow_reading;

/* `row` counts from the array's offset. The value borrows from the array, or lies in the arena. */
TW_MUST_CHECK tw_status tw_arrow_read(const tw_arrow_reader *reader, int64_t row, tw_arrow_reading *job, tw_value *out);

#endif
