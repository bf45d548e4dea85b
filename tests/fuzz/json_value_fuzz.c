/* An input is JSON text. If it is taken, its compact form must be final, and what the vector code finds inside that
 * must be what the checking scanner finds. */
#include <stdlib.h>

#include "format/decoding.h"
#include "fuzz.h"
#include "value/json.h"
#include "value/json_compact.h"
#include "value/utf8.h"

enum { WALKED_LEVELS = 6 };

static const tw_bytes SEEDS[] = {
    BYTES(" [1, -0, 2.50, 1E+2, 1e-7, 123456789012345678901234567890, true, false, null] "),
    BYTES("{\"b\": {\"y\": [], \"x\": {}}, \"a\": [[1], [2, {\"k\": \"]},\"}]], \"\\u0062\": 3}"),
    BYTES("[\"\\\"\\\\\\/\\b\\f\\n\\r\\t\\u0001\\u00e9\\ud83d\\ude00\", \"\xe2\x82\xac and text that runs over more "
          "than one "
          "block of sixty-four bytes\\\\\", 0.1]"),
};

/* With no padding, since nothing may read outside a value. NULL if `text` is refused. */
static tw_bytes compacted(tw_bytes text, char padding) {
    char *copy = padded_copy(text, TW_JSON_PADDING, padding);
    tw_arena arena = new_arena();
    tw_json_scanner scanner = {.end = copy + text.size};
    tw_bytes result = {0};
    tw_status status = tw_json_compact(&scanner, copy, &arena, &result);
    if (status == TW_OK) {
        result.data = padded_copy(result, 0, 0);
        const char *end = tw_json_skip_value(&scanner, tw_json_skip_space(&scanner, copy), 0);
        assert_true(end && tw_json_skip_space(&scanner, end) == scanner.end);
    } else {
        assert_true(status == TW_BAD_VALUE && scanner.fault_at >= copy && scanner.fault_at <= scanner.end);
        result = (tw_bytes){0};
    }
    tw_arena_free(&arena);
    free(copy);
    return result;
}

static void assert_compacts_to(tw_bytes text, char padding, tw_bytes expected) {
    tw_bytes result = compacted(text, padding);
    assert_int_equal(tw_bytes_compare(result, expected), 0);
    free((char *)result.data);
}

static void walk(tw_bytes json, int levels, tw_arena *arena) {
    assert_compacts_to(json, '"', json);
    tw_value scalar;
    tw_status status = tw_json_read(json, json.data[0] == '"' ? TW_STR : TW_FLOAT, arena, &scalar);
    assert_true(status == TW_OK || (status == TW_BAD_VALUE && json.data[0] != '"'));
    if (levels == 0 || !(tw_json_is_array(json) || tw_json_is_object(json))) {
        return;
    }
    tw_json_cursor cursor = tw_json_members(json);
    size_t size = 1;
    tw_bytes key = {0};
    tw_bytes part;
    for (int64_t index = 0; tw_json_next_part(&cursor, &part); index++) {
        assert_ptr_equal(part.data, json.data + size);
        size += part.size + 1;
        walk(part, levels - 1, arena);
        tw_bytes found = part;
        if (tw_json_is_array(json)) {
            assert_true(tw_json_find_element(json, index, &found));
        } else if (index % 2) {
            assert_true(tw_json_find_key(json, (tw_bytes){key.data + 1, key.size - 2}, &found));
        }
        assert_true(found.data == part.data && found.size == part.size);
        key = part;
    }
    assert_int_equal(TW_MAX(size, 2), json.size);
}

static bool try_input(tw_bytes input) {
    tw_bytes json = tw_utf8_valid_size(input) == input.size ? compacted(input, '1') : (tw_bytes){0};
    if (!json.data) {
        return false;
    }
    assert_compacts_to(input, ']', json);
    tw_arena arena = new_arena();
    walk(json, WALKED_LEVELS, &arena);
    tw_value sorted = {.kind = TW_JSON, .as_bytes = json};
    bool are_equal = false;
    assert_ok(tw_sort_json_keys(&sorted, &arena));
    assert_compacts_to(sorted.as_bytes, ' ', sorted.as_bytes);
    assert_ok(tw_json_equal(json, sorted.as_bytes, &arena, &are_equal));
    assert_true(are_equal);
    tw_arena_free(&arena);
    free((char *)json.data);
    return true;
}

const fuzz_target target = {try_input, SEEDS, TW_COUNT_OF(SEEDS), 20000};
