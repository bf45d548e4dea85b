/* An input is a byte that chooses naive or UTC, a format, a line feed and a datetime. The datetime is read as a cell
 * is, and by the format, whose vector template must agree with its items both when it reads and when it prints. */
#include <stdlib.h>

#include "format/decoding.h"
#include "fuzz.h"
#include "value/datetime.h"
#include "value/loose_time.h"
#include "value/time_format.h"

static const tw_bytes SEEDS[] = {
    BYTES("\0%Y-%m-%dT%H:%M:%S%.f\n2024-02-29T23:59:59.123456789"),
    BYTES("\1%F %T%:z\n1677-09-22 03:04:05+01:30"),
    BYTES("\0%d.%m.%y %-I:%M %p\n31.01.24 3:04 PM"),
    BYTES("\1%a, %e %b %Y %R %Z\nWed, 31 Jan 2024 03:04 UTC"),
    BYTES("\0%G-W%V-%u\n2024-W05-3"),
    BYTES("\0%Y-%jT%H%M%S,%3f\n2262-031T030405,600"),
    BYTES("\0%m/%d/%Y %%\n1/31/2024 %"),
    BYTES("\0%C%y %U %A %B\n2024 04 Wednesday January"),
    BYTES("\1%s\n1700000000"),
};

static void read_as_cell(tw_bytes text, bool is_utc) {
    bool (*parse)(tw_bytes, int64_t *) = is_utc ? tw_parse_utc_time : tw_parse_naive_time;
    int64_t strict = 0;
    int64_t loose = 0;
    bool is_strict = parse(text, &strict);
    if (tw_parse_loose_time(text, is_utc, &loose) == TW_LOOSE_READ) {
        assert_true(!is_strict || strict == loose);
        char printed[TW_TIME_TEXT_BYTES];
        char *end = (is_utc ? tw_print_utc_time : tw_print_naive_time)(printed, loose);
        assert_true(parse((tw_bytes){printed, (size_t)(end - printed)}, &strict));
        assert_int_equal(strict, loose);
    }
}

static tw_time_format without_template(tw_time_format format) {
    format.head = (tw_time_head){0};
    memset(format.head.span, UINT8_MAX, sizeof format.head.span);
    return format;
}

static tw_bytes printed_by(tw_time_format format, int64_t time) {
    char *text = malloc(format.printed_bytes + TW_TIME_HEAD_BYTES);
    assert_non_null(text);
    size_t size = (size_t)(tw_time_format_print(&format, text, time) - text);
    assert_true(size <= format.printed_bytes);
    return (tw_bytes){text, size};
}

static void print_both_ways(tw_time_format format, int64_t time) {
    tw_bytes quick = printed_by(format, time);
    tw_bytes plain = printed_by(without_template(format), time);
    assert_int_equal(tw_bytes_compare(quick, plain), 0);
    free((char *)quick.data);
    free((char *)plain.data);
}

static bool read_both_ways(tw_time_format format, tw_bytes text, int64_t *time) {
    tw_view view = tw_view_of(text.data, text.size);
    tw_time_format plain = without_template(format);
    int64_t plain_time = 0;
    bool is_read = tw_time_format_parse(&format, &view, time) == TW_TIME_PARSED;
    assert_int_equal(tw_time_format_parse(&plain, &view, &plain_time) == TW_TIME_PARSED, is_read);
    assert_true(!is_read || plain_time == *time);
    return is_read;
}

static bool try_input(tw_bytes input) {
    tw_kind kind = take_choice(&input) % 2 ? TW_UTC_TIME : TW_NAIVE_TIME;
    const char *line_end = memchr(input.data, '\n', input.size);
    if (!line_end) {
        return false;
    }
    tw_bytes spelling = {input.data, (size_t)(line_end - input.data)};
    tw_bytes text = {line_end + 1, input.size - spelling.size - 1};
    read_as_cell(text, kind == TW_UTC_TIME);

    tw_arena arena = new_arena();
    tw_time_format format;
    tw_error err;
    int64_t time = 0;
    bool is_read = tw_time_format_compile(spelling, kind, true, &arena, &format, &err) == TW_OK &&
                   read_both_ways(format, text, &time);
    if (tw_time_format_compile(spelling, kind, false, &arena, &format, &err) == TW_OK) {
        print_both_ways(format, time);
        print_both_ways(format, -INT64_MAX);
    }
    tw_arena_free(&arena);
    return is_read;
}

const fuzz_target target = {try_input, SEEDS, TW_COUNT_OF(SEEDS), 50000};
