#include "format/decoding.h"
#include "value/json_scan.h"

static const tw_source_field part_fields[] = {FIELD("name", TW_STR), FIELD("qty", TW_INT)};
#define PARTS (&FORMAT(TW_FORMAT_JSON_LINES, part_fields))

static void files_as_saved_read_like_the_clean_one(void **state) {
    (void)state;
    const char *files[] = {
        "{\"name\":\"bolt\",\"qty\":3}\n{\"name\":\"écrou\",\"qty\":14}\n",
        "\xEF\xBB\xBF{\"name\": \"bolt\", \"qty\": 3}\r\n\r\n{\"name\": \"\\u00e9crou\", \"qty\": 14}",
        "\n \t{ \"qty\" : 3 , \"n\\u0061me\" : \"bolt\" } \n{\"name\":1,\"qty\":14,\"name\":\"écrou\"}\n \n",
        "{\"x\":[1,{\"qty\":-2.5e+3},[],{}],\"name\":\"bolt\",\"qty\":3}\n{\"x\":null,\"name\":\"écrou\",\"qty\":14}\n",
    };
    for (size_t index = 0; index < TW_COUNT_OF(files); index++) {
        assert_decodes(PARTS, files[index], "<bolt>|3\n<écrou>|14\n", "");
    }
    assert_decodes(PARTS, "", "", "");
}

static void every_type_is_read(void **state) {
    (void)state;
    const tw_source_field fields[] = {FIELD("b", TW_BOOL),  FIELD("f", TW_FLOAT), FIELD("p", TW_POINTER),
                                      FIELD("y", TW_BYTES), FIELD("s", TW_STR),   FIELD("n", TW_NONE)};
    assert_decodes(&FORMAT(TW_FORMAT_JSON_LINES, fields),
                   "{\"b\":true,\"f\":2,\"p\":\"^X1MXHYYG4YM0DB900V28XN5T4W\",\"y\":\"Pz8\\/\",\"n\":null,"
                   "\"s\":\"\\ud83d\\uDE00 \\\"\\\\\\n\\u20ac, and more than fits a view\"}",
                   "True|2f|^X1MXHYYG4YM0DB900V28XN5T4W|b<\?\?\?>|<😀 \"\\\n€, and more than fits a view>|None\n", "");
    const tw_source_field any[] = {FIELD("a", TW_ANY)};
    assert_decodes(&FORMAT(TW_FORMAT_JSON_LINES, any),
                   "{\"a\":[1]}\n{\"a\":1712345678901234567}\n{\"a\":1.0}\n{\"a\":\"1\"}\n{\"a\":false}\n{\"a\":null}\n"
                   "{\"a\":18446744073709551616}\n",
                   "Error\n1712345678901234567\n1f\n<1>\nFalse\nNone\n1.8446744073709552e+19f\n",
                   "5 a: '[1]' is not a string, a number, true, false or null\n");
}

static void only_an_absent_key_takes_the_default(void **state) {
    (void)state;
    const tw_source_field fields[] = {{"d", {.kind = TW_INT}, int_value(7), NULL, true, false},
                                      OPTIONAL_FIELD("o", TW_STR)};
    assert_decodes(&FORMAT(TW_FORMAT_JSON_LINES, fields),
                   "{\"d\":1,\"o\":\"\"}\n{\"o\":null}\n{\"o\":\"x\"}\n{\"d\":null}\n",
                   "1|<>\n7|None\n7|<x>\nError|Error\n",
                   "41 d: 'null' is not an int (a whole number that fits 64 bits), and the column is not optional\n"
                   "36 o: the line has no key 'o', and the column has no default\n");
}

static void pointers_reach_into_objects_and_arrays(void **state) {
    (void)state;
    const tw_source_field fields[] = {
        {"x", {.kind = TW_INT}, int_value(0), "/a/b~1~0", true, false},
        {"y", {.kind = TW_INT}, int_value(0), "/a/list/1", true, false},
        {"z", {.kind = TW_FLOAT}, int_value(0), "/a/list/1", true, false},
    };
    assert_decodes(
        &FORMAT(TW_FORMAT_JSON_LINES, fields),
        "{\"a\":null}\n{\"a\":{\"b/~\":1,\"list\":[8,2,9]}}\n{\"a\":{\"b/~\":3,\"list\":[8,4,9]}}\n"
        "{\"a\":{\"b/~\":5},\"a\":{\"list\":{\"1\":6}}}\n{\"a\":{\"b/~\":5},\"a\":{\"list\":{\"1\":7}}}\n[]\n",
        "0|0|0f\n1|2|2f\n3|4|4f\n0|6|6f\n0|7|7f\n0|0|0f\n", "");
    const tw_source_field whole[] = {{.name = "all", .type = {.kind = TW_ANY}, .json_pointer = ""},
                                     {"first", {.kind = TW_INT}, int_value(0), "/0", true, false}};
    tw_format format = FORMAT(TW_FORMAT_JSON_LINES, whole);
    assert_decodes(&format, "[5]\n\"x\"\n\"x\"\n", "Error|5\n<x>|0\n<x>|0\n",
                   "0 all: '[5]' is not a string, a number, true, false or null\n");
    format.field_count = 1;
    assert_decodes(&format, "1\n22\n\"\"\n3", "1\n22\n<>\n3\n", "");
}

static void a_value_of_another_type_is_an_error(void **state) {
    (void)state;
    const tw_source_field fields[] = {FIELD("s", TW_STR), FIELD("i", TW_INT), FIELD("f", TW_FLOAT)};
    assert_decodes(&FORMAT(TW_FORMAT_JSON_LINES, fields), "{\"s\":1,\"i\":\"2\",\"f\":1e999}", "Error|Error|Error\n",
                   "5 s: '1' is not a string\n"
                   "11 i: '\"2\"' is not an int (a whole number that fits 64 bits)\n"
                   "19 f: '1e999' is not a number that fits a float\n");
}

static void broken_lines_are_dropped_even_if_no_field_is_touched(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"NaN}", "53: bad JSON at 'NaN}': a value was expected"},
        {"01}", "53: bad JSON at '01}': a number may not start with a zero"},
        {"1.}", "53: bad JSON at '1.}': a number lacks digits"},
        {"1.5.5}", "56: bad JSON at '.5}': a comma or a closing bracket was expected"},
        {"[1,]}", "56: bad JSON at ']}': a value was expected"},
        {"[1}}", "55: bad JSON at '}}': a comma or a closing bracket was expected"},
        {"{'k':1}}", "54: bad JSON at ''k':1}}': a key in double quotes was expected"},
        {"{\"k\" 1}}", "58: bad JSON at '1}}': a colon was expected"},
        {"\"\\q\"}", "54: bad JSON at '\\q\"}': an escape stands for no character"},
        {"\"\\ud800\"}", "54: bad JSON at '\\ud800\"}': an escape stands for no character"},
        {"\"\t\"}", "54: bad JSON at '\\t\"}': a control character in a string must be escaped"},
        {"\"open}", "53: bad JSON at '\"open}': a string is not closed"},
        {"0},", "55: bad JSON at ',': the line should end after its value"},
        {"0", "54: the line '{\"name\":\"b\",\"qty\":2,\"x\":0' ends in the middle of its JSON; each value must lie on "
              "one line"},
        {"\"\xE9\"}", "54: the byte 0xE9 in 'e\":\"b\",\"qty\":2,\"x\":\"\\xE9\"}' is not valid UTF-8; save the file "
                      "as UTF-8, or name its encoding, as in encoding=\"cp1252\""},
    };
    for (size_t index = 0; index < TW_COUNT_OF(cases); index++) {
        tw_buffer file = new_text();
        tw_buffer fault = new_text();
        assert_ok(tw_buffer_print(&file, "{\"name\":\"a\",\"qty\":1,\"x\":100}\n{\"name\":\"b\",\"qty\":2,\"x\":%s",
                                  cases[index][0]));
        assert_ok(tw_buffer_print(&fault, "%s\n", cases[index][1]));
        assert_decodes(PARTS, file.data, "<a>|1\n", fault.data);
        assert_ok(tw_buffer_print(&file, "\n{\"name\":\"c\",\"qty\":3}\n"));
        assert_decodes(PARTS, file.data, "<a>|1\n<c>|3\n", fault.data);
        tw_buffer_free(&file);
        tw_buffer_free(&fault);
    }
    assert_decodes(PARTS, "[{}]\n", "", "0: bad JSON at '[{}]': each line must hold one object\n");
}

static void nesting_has_a_limit(void **state) {
    (void)state;
    tw_buffer file = new_text();
    for (int depth = TW_JSON_MAX_DEPTH - 1; depth <= TW_JSON_MAX_DEPTH; depth++) {
        assert_ok(tw_buffer_print(&file, "{\"name\":\"a\",\"qty\":1,\"x\":"));
        for (int index = 0; index < 2 * depth; index++) {
            assert_ok(tw_buffer_print(&file, "%c", index < depth ? '[' : ']'));
        }
        assert_ok(tw_buffer_print(&file, "}\n"));
    }
    decoding result = decode(PARTS, bytes_of(file.data));
    assert_string_equal(result.rows.data, "<a>|1\n");
    assert_non_null(strstr(result.faults.data, "nesting is deeper than the limit of 1024 levels"));
    decoding_free(&result);
    tw_buffer_free(&file);
}

static void records_end_where_pathway_says(void **state) {
    (void)state;
    const tw_source_field fields[] = {FIELD("a", TW_STR)};
    assert_record_ends(&FORMAT(TW_FORMAT_JSON_LINES, fields), "{\"a\":\"x\"}\n\n{\"a\":\"y\"}\r\n{\"a\":\"z\"}",
                       "10 22 31 ");
}

/* decode() also reads each line alone, where no pattern helps. */
static void damaged_lines_read_alike_with_and_without_a_pattern(void **state) {
    (void)state;
    static const char *const values[] = {"1",
                                         "-20",
                                         "3.25",
                                         "0",
                                         "1e2",
                                         "null",
                                         "true",
                                         "\"\"",
                                         "\"a\\nb\"",
                                         "{\"b\":5}",
                                         "[1, {\"b\": \"x\"}]",
                                         "12345678901234567890123456789012345.5",
                                         "\"a string that is longer than two vectors are\""};
    static const char damage[] = "\"\\,:{}[] 0.-eab\n";
    const tw_source_field fields[] = {OPTIONAL_FIELD("a", TW_FLOAT),
                                      FIELD("a rather long name of a key", TW_ANY),
                                      {"b", {.kind = TW_ANY}, int_value(7), "/e/b", true, false}};
    uint64_t seed = 1;
    for (int trial = 0; trial < 300; trial++) {
        tw_buffer file = new_text();
        for (int line = 0; line < 20; line++) {
            const char *picked[4];
            for (size_t index = 0; index < TW_COUNT_OF(picked); index++) {
                picked[index] = values[random_below(&seed, TW_COUNT_OF(values))];
            }
            assert_ok(tw_buffer_print(&file, "{\"a\": %s,\"x\":%s, \"a rather long name of a key\":%s,\"e\":%s%s%s}\n",
                                      picked[0], picked[1], picked[2], trial % 2 ? "{\"b\":" : "", picked[3],
                                      trial % 2 ? "}" : ""));
        }
        for (int count = 0; count < 8; count++) {
            file.data[random_below(&seed, (uint32_t)file.size)] = damage[random_below(&seed, sizeof damage - 1)];
        }
        decoding result =
            decode(&FORMAT(TW_FORMAT_JSON_LINES, fields), (tw_bytes){file.data, file.size - (trial % 30)});
        assert_true(result.rows.size > 0);
        decoding_free(&result);
        tw_buffer_free(&file);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_saved_read_like_the_clean_one),
        cmocka_unit_test(every_type_is_read),
        cmocka_unit_test(only_an_absent_key_takes_the_default),
        cmocka_unit_test(pointers_reach_into_objects_and_arrays),
        cmocka_unit_test(a_value_of_another_type_is_an_error),
        cmocka_unit_test(broken_lines_are_dropped_even_if_no_field_is_touched),
        cmocka_unit_test(nesting_has_a_limit),
        cmocka_unit_test(records_end_where_pathway_says),
        cmocka_unit_test(damaged_lines_read_alike_with_and_without_a_pattern),
    };
    return cmocka_run_group_tests(tests, decoding_set_up, decoding_tear_down);
}
