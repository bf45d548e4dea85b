#include "format/decoding.h"
#include "value/loose_number.h"
#include "value/number.h"

static const tw_source_field part_fields[] = {FIELD("name", TW_STR), FIELD("qty", TW_INT), FIELD("price", TW_FLOAT)};
static const tw_source_field text_fields[] = {FIELD("a", TW_STR), FIELD("b", TW_STR)};
#define PARTS (&FORMAT(TW_FORMAT_CSV, part_fields))
#define TEXTS (&FORMAT(TW_FORMAT_CSV, text_fields))

static void files_as_saved_read_like_the_clean_one(void **state) {
    (void)state;
    const char *files[] = {
        "name,qty,price\nbolt,3,0.25\nécrou,14,1.5\n",
        "name,qty,price\nbolt,3,0.25\nécrou,14,1.5",
        "\xEF\xBB\xBF\"name\",\"qty\",\"price\"\n\"bolt\",\"3\",\"0.25\"\n\"écrou\",\"14\",\"1.5\"",
        "name,qty,price\r\nbolt,3,0.25\r\nécrou,14,1.5\r\n",
        "name,qty,price\r\r\nbolt,3,0.25\r\r\nécrou,14,1.5\r\r\n",
        "name,qty,price\rbolt,3,0.25\récrou,14,1.5\r",
        "\n \nname,qty,price\n\nbolt,3,0.25\n \t\r\n\nécrou,14,1.5\n\n  ",
        "name,qty,price\nbolt, 3 ,\t.25\nécrou,+014,\"15e-1\" \n",
        "price,x,name,x,qty,\n0.25,,bolt,\",\",3,\n1.5,,écrou,,14,, ,\"\"\n",
    };
    for (size_t index = 0; index < TW_COUNT_OF(files); index++) {
        assert_decodes(PARTS, files[index], "<bolt>|3|0.25f\n<écrou>|14|1.5f\n", "");
    }
    assert_decodes(PARTS, "", "", "");
    assert_decodes(PARTS, "\n\r\n", "", "");
    assert_decodes(PARTS, "name,qty,price", "", "");
}

static void quotes_open_only_at_the_start_of_a_field(void **state) {
    (void)state;
    assert_decodes(TEXTS,
                   "a,b\n5\" nail, \"x\"\n\"one\r\ntwo\",\"say \"\"hi\"\", twice\"\n\"\",\"\"\"\"\n*COMMIT*,\"s\" ",
                   "<5\" nail>|< \"x\">\n<one\r\ntwo>|<say \"hi\", twice>\n<>|<\">\n<*COMMIT*>|<s >\n", "");
}

static void dialects_are_followed(void **state) {
    (void)state;
    tw_format format = *TEXTS;
    format.csv = (tw_csv_dialect){.delimiter = ';', .quote = '\'', .escape = '\\', .comment = '#'};
    assert_decodes(&format, "#it;'s\na;b\n'x\\';\\\\';\"y\\\n#;'\xFF\n'''';#z\n#", "<x';\\>|<\"y\\>\n<'>|<#z>\n", "");
    format.csv = (tw_csv_dialect){.delimiter = '\t', .ignores_quotes = true};
    assert_decodes(&format, "a\tb\n\"x\ty\"\n\t\n", "<\"x>|<y\">\n<>|<>\n", "");
    format.csv = (tw_csv_dialect){.escape = '\\', .ignores_doubled_quotes = true};
    assert_decodes(
        &format, "a,b\n\"x\\\"\",\"y\"\n\"x\"\"y\",z\n", "<x\">|<y>\n",
        "14: text follows the closing quote in '\"x\"\"'; either a quote is missing, or one inside the field "
        "is not escaped\n");
}

static void every_type_is_read(void **state) {
    (void)state;
    const tw_source_field fields[] = {FIELD("n", TW_NONE),  FIELD("b", TW_BOOL),    FIELD("i", TW_INT),
                                      FIELD("f", TW_FLOAT), FIELD("p", TW_POINTER), FIELD("y", TW_BYTES),
                                      FIELD("a", TW_ANY)};
    assert_decodes(&FORMAT(TW_FORMAT_CSV, fields),
                   "n,b,i,f,p,y,a\n"
                   ", Yes ,-9223372036854775808,-inf,^X1MXHYYG4YM0DB900V28XN5T4W,aGk=,1\n"
                   "None,0,9223372036854775807,0.30000000000000004,^X1MXHYYG4YM0DB900V28XN5T4W,,\n",
                   "None|True|-9223372036854775808|-inff|^X1MXHYYG4YM0DB900V28XN5T4W|b<hi>|<1>\n"
                   "None|False|9223372036854775807|0.30000000000000004f|^X1MXHYYG4YM0DB900V28XN5T4W|b<>|<>\n",
                   "");
}

static void empty_fields_are_defaults_or_none(void **state) {
    (void)state;
    const tw_source_field fields[] = {
        OPTIONAL_FIELD("i", TW_INT),
        OPTIONAL_FIELD("s", TW_STR),
        OPTIONAL_FIELD("y", TW_BYTES),
        {"d", {.kind = TW_FLOAT, .is_optional = true}, int_value(7), NULL, true, false},
        {"t", {.kind = TW_STR}, str_value("never"), NULL, true, false},
    };
    assert_decodes(&FORMAT(TW_FORMAT_CSV, fields),
                   "i,s,y,d,t\n,,,,\n\"\",\"\",\"\",\"\",\"\"\n NULL ,null,,nOne,none\n",
                   "None|None|None|7f|<>\nNone|<>|b<>|7f|<>\nNone|<null>|None|None|<none>\n", "");
}

static void a_bad_header_names_its_fault(void **state) {
    (void)state;
    assert_decodes(PARTS, "\nname,qty\nbolt,3\n", "",
                   "1: the column 'price' is not in the header, which is 'name,qty'\n");
    assert_decodes(PARTS, "Stock\nname;qty\n", "", "6: the column 'price' is not in the header, which is 'name;qty'\n");
    assert_decodes(
        PARTS, "name,Qty.,price\n", "",
        "0: the column 'qty' is not in the header, which is 'name,Qty.,price'; names may differ only in case "
        "and blanks, and it has 'Qty.'\n");
    assert_decodes(TEXTS, "a,b,\"a\"\n", "", "0: the header has the column 'a' twice\n");
    assert_decodes(TEXTS, "a,\"b\n1,2\n", "", "2: the quote that opens '\"b\\n1,2\\n' is never closed\n");
    assert_decodes(TEXTS, "a,b,\xE9\n", "",
                   "4: the byte 0xE9 in 'a,b,\\xE9' is not valid UTF-8; save the file as UTF-8, or name its encoding, "
                   "as in encoding=\"cp1252\"\n");
}

static void bad_cells_are_errors_reported_in_order(void **state) {
    (void)state;
    assert_decodes(PARTS, "name,qty,price\na,1,x\nb,1.5,\nc,9223372036854775808,\"1;5\"\nd,4,4\n",
                   "<a>|1|Error\n<b>|Error|Error\n<c>|Error|Error\n<d>|4|4f\n",
                   "19 price: 'x' is not a float\n"
                   "23 qty: '1.5' is not an int (a whole number that fits 64 bits)\n"
                   "27 price: an empty field is not a float, and the column is not optional\n"
                   "30 qty: '9223372036854775808' is not an int (a whole number that fits 64 bits)\n"
                   "50 price: '\"1;5\"' is not a float\n");
}

static void bad_records_are_dropped_and_the_rest_kept(void **state) {
    (void)state;
    assert_decodes(TEXTS, "a,b\n1,2\nshort\r\ncaf\xE9,3\n4,\"lost\n5,\"x\"\n6,7\n8,\"open\n9,9\n", "<1>|<2>\n<6>|<7>\n",
                   "13: the record 'short' has 1 field, but the header has 2\n"
                   "18: the byte 0xE9 in 'caf\\xE9,3' is not valid UTF-8; save the file as UTF-8, or name its "
                   "encoding, as in encoding=\"cp1252\"\n"
                   "24: text follows the closing quote in '\"lost\\n5,\"x'; either a quote is missing, or one inside "
                   "the field is not doubled\n"
                   "42: the quote that opens '\"open\\n9,9\\n' is never closed\n");
}

static void a_stray_delimiter_is_not_misread(void **state) {
    (void)state;
    assert_decodes(
        TEXTS, "a,b\nx,1,200\ny,2,\n", "<y>|<2>\n",
        "7: the record 'x,1,200' has more fields than the header's 2; a value that holds the delimiter needs "
        "quotes\n");
}

static void records_end_where_pathway_says(void **state) {
    (void)state;
    assert_record_ends(TEXTS, "a,b\nx,1\n\n\ny,2\nz,3", "8 14 17 ");
    assert_record_ends(TEXTS, "a,b\r\nx,1\r\n\r\ny,2\r\nz,3\r\n", "9 16 21 ");
    assert_record_ends(TEXTS,
                       "\xEF\xBB\xBF"
                       "a,b\rx,1\ry,2\r",
                       "11 15 ");
}

static void repeat(tw_buffer *text, const char *piece, int count) {
    for (int index = 0; index < count; index++) {
        assert_ok(tw_buffer_print(text, "%s", piece));
    }
}

static void records_may_be_wider_than_a_batch(void **state) {
    (void)state;
    enum { COLUMNS = 70000 };
    tw_buffer file = new_text();
    const char *pieces[] = {"a", "b\n1", "2\n3", "4", ",,\n5", "6"};
    for (size_t index = 0; index < TW_COUNT_OF(pieces); index++) {
        repeat(&file, ",", index ? COLUMNS : 0);
        repeat(&file, pieces[index], 1);
    }
    assert_decodes(TEXTS, file.data, "<1>|<2>\n<3>|<4>\n<5>|<6>\n", "");
    tw_buffer_free(&file);
}

/* Writes a random field in the dialect, and what it must read as. */
static void write_field(uint64_t *seed, tw_csv_dialect dialect, tw_buffer *file, tw_buffer *rows) {
    static const char *const pieces[] = {"a", "bc", "é", " ", "#", "0123456789abcdef", "\"", "\\", ",", "\n", "\r\n"};
    bool is_quoted = !dialect.ignores_quotes && random_below(seed, 3) == 0;
    repeat(file, is_quoted ? "\"" : "x", 1);
    repeat(rows, is_quoted ? "<" : "<x", 1);
    for (uint32_t count = random_below(seed, 6); count > 0; count--) {
        uint32_t bare_choices = random_below(seed, 8) ? 6 : 8;
        const char *piece = pieces[random_below(seed, is_quoted ? TW_COUNT_OF(pieces) : bare_choices)];
        if (is_quoted && dialect.escape && (*piece == '\\' || (*piece == '"' && dialect.ignores_doubled_quotes))) {
            repeat(file, "\\", 1);
        } else if (is_quoted && *piece == '"') {
            repeat(file, "\"", 1);
        }
        repeat(file, piece, 1);
        repeat(rows, piece, 1);
    }
    repeat(file, "\"", is_quoted);
    repeat(rows, ">", 1);
}

static const tw_csv_dialect dialects[] = {
    {0}, {.comment = '#'}, {.escape = '\\'}, {.escape = '\\', .ignores_doubled_quotes = true}, {.ignores_quotes = true},
};

static void assert_boundaries(const tw_format *format, tw_bytes records, const bool *is_boundary, uint64_t *seed) {
    tw_worker *worker = new_worker(0);
    tw_decoder *decoder = NULL;
    assert_ok(tw_decoder_create(format, (bool[]){true, true}, &worker->scratch, &decoder));
    tw_decoder_limit_simd(decoder, (tw_simd_level)random_below(seed, 3));
    size_t last = 0;
    for (size_t at = 1; at <= records.size; at++) {
        last = is_boundary[at] ? at : last;
        size_t next = at;
        while (!is_boundary[next]) {
            next++;
        }
        tw_bytes prefix = {records.data, at};
        assert_int_equal(tw_last_boundary(decoder, prefix), last);
        assert_int_equal(tw_next_boundary(decoder, records, at), next);
        assert_int_equal(tw_next_boundary(decoder, prefix, at), is_boundary[at] ? at : TW_NO_BOUNDARY);
    }
    free_worker(worker);
}

static void random_files_read_as_written_and_have_those_boundaries(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (uint32_t trial = 0; trial < 200; trial++) {
        enum { HEADER_BYTES = 4, MOST_BYTES = 1000 };
        tw_format format = *TEXTS;
        format.csv = dialects[trial % TW_COUNT_OF(dialects)];
        tw_buffer file = new_text();
        tw_buffer rows = new_text();
        bool is_boundary[2 * MOST_BYTES] = {false};
        repeat(&file, "a,b\n", 1);
        for (size_t size = random_below(&seed, MOST_BYTES); file.size < size;) {
            if (random_below(&seed, 8) == 0) {
                repeat(&file, "#,\"comment", format.csv.comment != 0);
            } else {
                write_field(&seed, format.csv, &file, &rows);
                repeat(&file, ",", 1);
                repeat(&rows, "|", 1);
                write_field(&seed, format.csv, &file, &rows);
                repeat(&rows, "\n", 1);
            }
            repeat(&file, random_below(&seed, 3) ? "\n" : "\r\n", 1);
            is_boundary[file.size - HEADER_BYTES] = true;
        }
        assert_decodes(&format, file.data, rows.data, "");
        assert_ok(tw_buffer_reserve(&file, TW_DECODE_PADDING));
        assert_boundaries(&format, (tw_bytes){file.data + HEADER_BYTES, file.size - HEADER_BYTES}, is_boundary, &seed);
        tw_buffer_free(&file);
        tw_buffer_free(&rows);
    }
}

static void any_bytes_read_alike_however_they_are_decoded(void **state) {
    (void)state;
    static const char *const pieces[] = {"1",  "22", "-3.5", "text", ",",  ",",   ",\"", "\",",  "\n",  "\n",
                                         "\r", "\"", "\"\"", " ",    "\\", "\n#", "é",   "\"\n", "\xE9"};
    uint64_t seed = 2;
    for (uint32_t trial = 0; trial < 600; trial++) {
        tw_format format = trial % 2 ? *PARTS : *TEXTS;
        format.csv = dialects[trial % TW_COUNT_OF(dialects)];
        tw_buffer file = new_text();
        repeat(&file, trial % 2 ? "qty,name,price\n" : "a,b\n", 1);
        for (uint32_t count = random_below(&seed, 300); count > 0; count--) {
            repeat(&file, pieces[random_below(&seed, TW_COUNT_OF(pieces))], 1);
        }
        decoding result = decode(&format, (tw_bytes){file.data, file.size});
        decoding_free(&result);
        tw_buffer_free(&file);
    }
}

static void numbers_read_as_the_full_parsers_have_them(void **state) {
    (void)state;
    const tw_source_field fields[] = {FIELD("i", TW_INT), FIELD("f", TW_FLOAT)};
    static const char others[] = ".....--+e/:";
    uint64_t seed = 3;
    tw_buffer file = new_text();
    tw_buffer rows = new_text();
    repeat(&file, "i,f\n", 1);
    for (int row = 0; row < 12000; row++) {
        char text[24] = "-";
        size_t size = random_below(&seed, sizeof text - 2);
        for (size_t at = random_below(&seed, 4) == 0; at < size; at++) {
            text[at] = (char)(random_below(&seed, 10) ? '0' + (int)random_below(&seed, 10)
                                                      : others[random_below(&seed, sizeof others - 1)]);
        }
        const char *quote = row > 8000 && random_below(&seed, 8) ? "\"" : "";
        assert_ok(tw_buffer_print(&file, "%s%s%s,%s%s%s\n", quote, text, quote, quote, text, quote));
        tw_value value;
        value.kind = TW_INT;
        bool is_read = tw_parse_int(bytes_of(text), &value.as_int) ||
                       tw_parse_loose_number(bytes_of(text), 0, &value) == TW_LOOSE_READ;
        value.kind = is_read ? TW_INT : TW_ERROR;
        describe_value(&rows, &value);
        repeat(&rows, "|", 1);
        value.kind = TW_FLOAT;
        is_read = tw_parse_float(bytes_of(text), &value.as_float) ||
                  tw_parse_loose_number(bytes_of(text), 0, &value) == TW_LOOSE_READ;
        value.kind = is_read ? TW_FLOAT : TW_ERROR;
        describe_value(&rows, &value);
        repeat(&rows, "\n", 1);
    }
    decoding result = decode(&FORMAT(TW_FORMAT_CSV, fields), bytes_of(file.data));
    assert_string_equal(result.rows.data, rows.data);
    decoding_free(&result);
    tw_buffer_free(&file);
    tw_buffer_free(&rows);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_saved_read_like_the_clean_one),
        cmocka_unit_test(quotes_open_only_at_the_start_of_a_field),
        cmocka_unit_test(dialects_are_followed),
        cmocka_unit_test(every_type_is_read),
        cmocka_unit_test(empty_fields_are_defaults_or_none),
        cmocka_unit_test(a_bad_header_names_its_fault),
        cmocka_unit_test(bad_cells_are_errors_reported_in_order),
        cmocka_unit_test(bad_records_are_dropped_and_the_rest_kept),
        cmocka_unit_test(a_stray_delimiter_is_not_misread),
        cmocka_unit_test(records_end_where_pathway_says),
        cmocka_unit_test(records_may_be_wider_than_a_batch),
        cmocka_unit_test(random_files_read_as_written_and_have_those_boundaries),
        cmocka_unit_test(any_bytes_read_alike_however_they_are_decoded),
        cmocka_unit_test(numbers_read_as_the_full_parsers_have_them),
    };
    return cmocka_run_group_tests(tests, decoding_set_up, decoding_tear_down);
}
