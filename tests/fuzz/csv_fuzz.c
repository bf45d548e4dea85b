/* An input is a byte that chooses a dialect, one that chooses a schema, and a CSV file. */
#include "every_reading.h"
#include "fuzz.h"

#define PLAIN "1,2.5,plain text that is not inline\n-20,1e-3,\"a \"\"quoted\"\", broken\nline\"\r\n300,0.125,\xc3\xa9\n"

static const tw_bytes SEEDS[] = {
    BYTES("\0\0a,b,c\n" PLAIN PLAIN PLAIN),
    BYTES("\0\0\xef\xbb\xbf\"c\",extra,b,a\r\nx,\"\",inf,9223372036854775807\r\n\r\ny,z,.5,+7"),
    BYTES("\0\0Report\n\n A ;B;C;\n 1 ;1.234,5;x;\n;;;\n1 234;2,5;y;\n"),
    BYTES("\0\0a\tb\tc\r1\t2\tx\r3.0\t4\t\"y\ry\"\r"),
    BYTES("\1\0# note\na;b;c\n1;2;'it\\'s'\n#;'\n3;4;'a;b'\n"),
    BYTES("\2\0a|b|c\n1|2|\"\n3|4|x\"y\n"),
    BYTES("\3\0a,b,c\n1,2,\"x\\\"\n,\"\n"),
    BYTES("\0\1a,b,c\n2024-01-02T03:04:05.678,2024-01-02 03:04:05+01:00,true\n14.03.2026,2024-W05-3T03Z,\n"),
    BYTES("\0\2a,b,c\n\"{\"\"k\"\": [1, 2.50]}\",\"[1,2]\",aGk=\nnull,[],\n"),
    BYTES("\0\3a,b,c\none,,\n\"\",5,\n\n\"t,wo\",,\n"),
};

static const tw_csv_dialect DIALECTS[] = {
    {0},
    {.delimiter = ';', .quote = '\'', .escape = '\\', .comment = '#'},
    {.delimiter = '|', .ignores_quotes = true},
    {.delimiter = ',', .escape = '\\', .ignores_doubled_quotes = true},
};

static const tw_type INT = {.kind = TW_INT};
static const tw_source_field SCHEMAS[][3] = {
    {FIELD("a", TW_INT), FIELD("b", TW_FLOAT), FIELD("c", TW_STR)},
    {FIELD("a", TW_NAIVE_TIME), OPTIONAL_FIELD("b", TW_UTC_TIME), OPTIONAL_FIELD("c", TW_BOOL)},
    {FIELD("a", TW_JSON),
     {.name = "b", .type = {.kind = TW_TUPLE, .is_list = true, .item_count = 1, .items = &INT}},
     FIELD("c", TW_BYTES)},
    {OPTIONAL_FIELD("a", TW_STR),
     {.name = "b", .type.kind = TW_DURATION, .has_default = true, .default_value.kind = TW_DURATION},
     {.name = "c", .type = {.kind = TW_FLOAT_ARRAY, .is_optional = true}, .has_default = true}},
};

static bool try_input(tw_bytes input) {
    tw_csv_dialect dialect = DIALECTS[take_choice(&input) % TW_COUNT_OF(DIALECTS)];
    const tw_source_field *fields = SCHEMAS[take_choice(&input) % TW_COUNT_OF(SCHEMAS)];
    return read_every_way(&(tw_format){.csv = dialect, .fields = fields, .field_count = TW_COUNT_OF(*SCHEMAS)}, input);
}

const fuzz_target target = {try_input, SEEDS, TW_COUNT_OF(SEEDS), 400};
