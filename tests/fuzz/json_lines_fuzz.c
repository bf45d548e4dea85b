/* An input is a byte that chooses a schema, and a JSON Lines file. */
#include "every_reading.h"
#include "fuzz.h"

#define ALIKE                                                                                                          \
    "{\"a\": 1, \"b\": 2.5, \"c\": \"some text that is not inline\"}\n{\"a\": -20, \"b\": 1e-3, \"c\": \"\"}\n"

static const tw_bytes SEEDS[] = {
    BYTES("\0" ALIKE ALIKE ALIKE),
    BYTES("\0\xef\xbb\xbf{\"c\":\"\\u00e9\\ud83d\\ude00\\n\",\"x\":[{},null],\"b\":3,\"\\u0061\":0}\r\n\r\n" ALIKE),
    BYTES("\0[{\"a\":1,\"b\":2,\"c\":\"],\"},\n {\"a\":3,\n\"b\":4,\"c\":\"y\"}]\n"),
    BYTES("\1{\"a\":\"2024-01-02T03:04:05.6\",\"b\":\"2024-01-02 03:04Z\",\"c\":true}\n"
          "{\"a\":\"2024-01-02\",\"b\":null,\"c\":false}"),
    BYTES("\2{\"a\":{\"k\":[1, 2.50],\"k\":{}},\"b\":[1,2],\"c\":\"aGk=\"}\n"),
    BYTES("\3{\"in\":{\"list\":[0,7],\"a/b\":[1,\"x\"]},\"c\":{\"shape\":[1,2],\"elements\":[1.5,2]}}\n{}\n"),
};

#define AT(field_name, field_kind, pointer)                                                                            \
    {.name = (field_name),                                                                                             \
     .type = {.kind = (field_kind), .is_optional = true},                                                              \
     .json_pointer = (pointer),                                                                                        \
     .has_default = true}

static const tw_type INT = {.kind = TW_INT};
static const tw_source_field SCHEMAS[][3] = {
    {FIELD("a", TW_INT), FIELD("b", TW_FLOAT), FIELD("c", TW_STR)},
    {FIELD("a", TW_NAIVE_TIME), OPTIONAL_FIELD("b", TW_UTC_TIME), FIELD("c", TW_BOOL)},
    {FIELD("a", TW_JSON),
     {.name = "b", .type = {.kind = TW_TUPLE, .is_list = true, .item_count = 1, .items = &INT}},
     FIELD("c", TW_BYTES)},
    {AT("a", TW_DURATION, "/in/list/1"), AT("b", TW_JSON, "/in/a~1b"), AT("c", TW_FLOAT_ARRAY, NULL)},
};

static bool try_input(tw_bytes input) {
    const tw_source_field *fields = SCHEMAS[take_choice(&input) % TW_COUNT_OF(SCHEMAS)];
    return read_every_way(
        &(tw_format){.kind = TW_FORMAT_JSON_LINES, .fields = fields, .field_count = TW_COUNT_OF(*SCHEMAS)}, input);
}

const fuzz_target target = {try_input, SEEDS, TW_COUNT_OF(SEEDS), 400};
