/* An input is a message of logical replication. All that it gives must lie within it, and each of its cells is then
 * converted to every sort of type, giving a value of that type or a refusal. */
#include <stdlib.h>

#include "connect/postgres/pgoutput.h"
#include "connect/postgres/text.h"
#include "format/decoding.h"
#include "fuzz.h"
#include "value/conform.h"

#define WORD "\0\0\0\0\0\0\0\0"
#define DATA "w" WORD WORD WORD
#define TABLE "\0\0\1\2"
#define INSERT(size, text) BYTES(DATA "I" TABLE "N\0\1t\0\0\0" size text)

static const tw_bytes SEEDS[] = {
    BYTES("k" WORD WORD "\1"),
    BYTES(DATA "B" WORD WORD TABLE),
    BYTES(DATA "C\0" WORD WORD WORD),
    BYTES(DATA "R" TABLE "public\0orders\0d\0\1\1id\0" TABLE TABLE),
    BYTES(DATA "U" TABLE "O\0\2t\0\0\0\1tnN\0\2t\0\0\0\4-1.5u"),
    BYTES(DATA "D" TABLE "K\0\1t\0\0\0\00217"),
    BYTES(DATA "T\0\0\0\1\0" TABLE),
    INSERT("\006", "\\x01fe"),
    INSERT("\012", "2024-01-02"),
    INSERT("\030", "2024-01-02 03:04:05.6+00"),
    INSERT("\043", "-1 years +2 mons 3 days -04:05:06.7"),
    INSERT("\015", "{{1,2},{3,4}}"),
    INSERT("\026", "[0:1]={\"a \\\"b\\\"\",NULL}"),
    INSERT("\010", "[1.5,-2]"),
    INSERT("\017", "{\"a\": [1, \"b\"]}"),
};

static const tw_type ITEMS[] = {{.kind = TW_STR, .is_optional = true}, {.kind = TW_INT}};
static const tw_type INTS = {.kind = TW_TUPLE, .is_list = true, .item_count = 1, .items = &ITEMS[1]};
static const tw_type TYPES[] = {
    {.kind = TW_BOOL},
    {.kind = TW_INT, .is_optional = true},
    {.kind = TW_FLOAT},
    {.kind = TW_POINTER},
    {.kind = TW_STR},
    {.kind = TW_BYTES},
    {.kind = TW_JSON},
    {.kind = TW_NAIVE_TIME},
    {.kind = TW_UTC_TIME},
    {.kind = TW_DURATION},
    {.kind = TW_INT_ARRAY},
    {.kind = TW_FLOAT_ARRAY, .rank = 2},
    {.kind = TW_TUPLE, .item_count = 2, .items = ITEMS},
    {.kind = TW_TUPLE, .is_list = true, .item_count = 1, .items = ITEMS},
    {.kind = TW_TUPLE, .is_list = true, .item_count = 1, .items = &INTS},
};

static void assert_within(tw_bytes part, tw_bytes whole) {
    assert_true(part.data >= whole.data && part.data + part.size <= whole.data + whole.size);
}

static void convert(tw_value cell) {
    tw_arena arena = new_arena();
    char *copy = padded_copy(cell.as_bytes, 0, 0);
    cell.as_bytes.data = copy;
    for (size_t index = 0; index < TW_COUNT_OF(TYPES); index++) {
        tw_value value;
        tw_status status = tw_pg_cells.convert(&cell, &TYPES[index], &arena, &value);
        assert_true(status == TW_OK ? tw_value_fit(&value, TYPES[index]) == TW_FITS : status == TW_BAD_VALUE);
    }
    free(copy);
    tw_arena_free(&arena);
}

static void check_cells(tw_pgoutput_list cells, tw_bytes input) {
    while (cells.count > 0) {
        tw_value cell = tw_pgoutput_take_cell(&cells);
        if (cell.kind == TW_STR) {
            assert_within(cell.as_bytes, input);
            convert(cell);
        }
    }
}

static bool try_input(tw_bytes input) {
    tw_pgoutput_message message;
    if (!tw_pgoutput_parse(input, &message)) {
        return false;
    }
    if (message.kind == TW_PGOUTPUT_RELATION) {
        assert_within(message.schema_name, input);
        assert_within(message.table_name, input);
        while (message.items.count > 0) {
            assert_within(tw_pgoutput_take_column(&message.items).name, input);
        }
    } else if (message.kind == TW_PGOUTPUT_TRUNCATE) {
        assert_int_equal(message.items.bytes.size, sizeof(uint32_t) * message.items.count);
        assert_within(message.items.bytes, input);
    } else {
        check_cells(message.old, input);
        check_cells(message.items, input);
    }
    return true;
}

const fuzz_target target = {try_input, SEEDS, TW_COUNT_OF(SEEDS), 20000};
