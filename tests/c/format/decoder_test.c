#include "format/decoding.h"

static const tw_source_field text_field[] = {FIELD("data", TW_STR)};
static const tw_source_field bytes_field[] = {FIELD("data", TW_BYTES)};
#define LINES (&FORMAT(TW_FORMAT_TEXT_LINES, text_field))
#define TEXT_FILE (&FORMAT(TW_FORMAT_TEXT_FILE, text_field))
#define BINARY (&FORMAT(TW_FORMAT_BINARY, bytes_field))

static void lines_are_rows_without_their_white_space(void **state) {
    (void)state;
    const char *file = "\xEF\xBB\xBFx\n\ny\r\n\xC2\xA0\x1Cz\v\xE2\x80\x83";
    assert_decodes(LINES, file, "<x>\n<>\n<y>\n<\x1Cz>\n", "");
    assert_record_ends(LINES, file, "5 6 9 17 ");
    assert_decodes(LINES, "x\r\ry \rz", "<x>\n<>\n<y>\n<z>\n", "");
    assert_record_ends(LINES, "x\r\ry \rz\r", "2 3 6 8 ");
    assert_decodes(LINES, "1%\r2%\n", "<1%\r2%>\n", "");
    assert_decodes(LINES, "", "", "");
    assert_decodes(LINES, "*COMMIT*\n\xC3\n\"à la fin d'une longue ligne\" à\n",
                   "<*COMMIT*>\n<\"à la fin d'une longue ligne\" à>\n",
                   "9: the byte 0xC3 in '\\xC3' is not valid UTF-8; save the file as UTF-8, or name its encoding, as "
                   "in encoding=\"cp1252\"\n");
}

static void a_whole_file_is_one_row(void **state) {
    (void)state;
    assert_decodes(TEXT_FILE, " x\ny\n", "<x\ny>\n", "");
    assert_record_ends(TEXT_FILE, " x\ny\n", "5 ");
    assert_decodes(TEXT_FILE, "", "<>\n", "");
    assert_decodes(BINARY, "\xFF\xFE\"x\n", "b<\xFF\xFE\"x\n>\n", "");
    assert_decodes(BINARY, "", "b<>\n", "");
    assert_record_ends(BINARY, "", "0 ");
}

static void files_that_are_not_utf8_text_say_what_they_are(void **state) {
    (void)state;
    const tw_bytes utf16[] = {{"\xFF\xFEx\0\n\0", 6}, {"\xFE\xFF\0x", 4}, {"x\0y\0", 4}, {"\0x\0y", 4}};
    for (tw_format_kind kind = TW_FORMAT_CSV; kind <= TW_FORMAT_TEXT_FILE; kind++) {
        for (size_t index = 0; index < TW_COUNT_OF(utf16); index++) {
            decoding result = decode(&FORMAT(kind, text_field), utf16[index]);
            assert_string_equal(result.faults.data,
                                "0: the file is in UTF-16; save it as UTF-8, or read it with encoding=\"utf-16\"\n");
            decoding_free(&result);
        }
    }
    assert_decodes(LINES, "\x1F\x8B\x08", "",
                   "0: the file is compressed with gzip; unpack it, or end its name in .gz\n");
    assert_decodes(LINES, "PK\3\4", "", "0: the file is a zip archive or a workbook, and not text\n");
}

static void assert_refused(tw_format format, tw_status status, const char *words) {
    tw_error err = {0};
    assert_int_equal(tw_format_check(&format, &err), status);
    assert_non_null(strstr(err.message, words));
}

static void formats_that_cannot_work_are_refused(void **state) {
    (void)state;
    assert_refused(FORMAT(TW_FORMAT_BINARY, text_field), TW_BAD_TYPE, "one column, of type bytes");
    tw_source_field field[] = {FIELD("at", TW_ERROR)};
    assert_refused(FORMAT(TW_FORMAT_CSV, field), TW_BAD_TYPE, "column 'at' is of type Error");
    field[0] = (tw_source_field){"n", {.kind = TW_INT}, str_value("1"), NULL, true, false};
    assert_refused(FORMAT(TW_FORMAT_CSV, field), TW_BAD_TYPE, "its default is of type str");
    field[0] = (tw_source_field){.name = "n", .type = {.kind = TW_INT}, .json_pointer = "a/b"};
    assert_refused(FORMAT(TW_FORMAT_JSON_LINES, field), TW_BAD_VALUE, "'a/b' is not a JSON pointer");
    field[0].json_pointer = "/a~";
    assert_refused(FORMAT(TW_FORMAT_JSON_LINES, field), TW_BAD_VALUE, "'/a~' is not a JSON pointer");
    assert_refused(FORMAT(TW_FORMAT_CSV, field), TW_BAD_VALUE, "the format is not JSON");
    tw_format csv = FORMAT(TW_FORMAT_CSV, text_field);
    csv.csv.quote = ',';
    assert_refused(csv, TW_BAD_VALUE, "delimiter and quote must differ");
    csv.csv.delimiter = '\n';
    assert_refused(csv, TW_BAD_VALUE, "delimiter must be an ASCII character other than a line end");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_rows_without_their_white_space),
        cmocka_unit_test(a_whole_file_is_one_row),
        cmocka_unit_test(files_that_are_not_utf8_text_say_what_they_are),
        cmocka_unit_test(formats_that_cannot_work_are_refused),
    };
    return cmocka_run_group_tests(tests, decoding_set_up, decoding_tear_down);
}
