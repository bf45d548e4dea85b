#include "value/loose_number.h"

#include <string.h>

#include "value/number.h"
#include "value/scan.h"

enum { GROUP_DIGITS = 3 };

typedef struct {
    char text[TW_PLAIN_FLOAT_TEXT_BYTES];
    size_t size;
} plain_number;

static bool take_text(tw_bytes *text, const char *wanted) {
    size_t size = strlen(wanted);
    bool is_there = text->size >= size && memcmp(text->data, wanted, size) == 0;
    tw_skip(text, is_there ? size : 0);
    return is_there;
}

static size_t copy_digits(tw_bytes *text, plain_number *out) {
    size_t count = 0;
    for (; tw_is_digit(tw_peek(*text)); count++, tw_skip(text, 1)) {
        out->text[out->size++] = *text->data;
    }
    return count;
}

static bool copy_groups(tw_bytes *text, char decimal_mark, plain_number *out) {
    const char *const marks[] = {decimal_mark == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2019"};
    bool may_be_grouped = tw_peek(*text) != '0';
    size_t first_count = copy_digits(text, out);
    may_be_grouped &= first_count > 0 && first_count <= GROUP_DIGITS;
    for (size_t index = 0; may_be_grouped && tw_peek(*text) != decimal_mark && index < TW_COUNT_OF(marks); index++) {
        while (take_text(text, marks[index])) {
            may_be_grouped = false;
            if (copy_digits(text, out) != GROUP_DIGITS) {
                return false;
            }
        }
    }
    return true;
}

/* Spells it with a decimal point and no groups, if it makes sense with this mark. */
static bool respell(tw_bytes text, char decimal_mark, plain_number *out) {
    out->size = 0;
    if (tw_take_byte(&text, '-') || take_text(&text, "\u2212")) {
        out->text[out->size++] = '-';
    } else {
        tw_take_byte(&text, '+');
    }
    if (!(tw_is_digit(tw_peek(text)) || tw_peek(text) == decimal_mark) || !copy_groups(&text, decimal_mark, out)) {
        return false;
    }
    if (tw_take_byte(&text, decimal_mark)) {
        out->text[out->size++] = '.';
        if (copy_digits(&text, out) == 0) {
            return false;
        }
    }
    memcpy(out->text + out->size, text.data, text.size);
    out->size += text.size;
    return text.size == 0 || (text.data[0] | ' ') == 'e';
}

/* pandas saves 3 as 3.0, in a column that has a gap. */
static tw_bytes without_zero_fraction(tw_bytes plain) {
    size_t size = plain.size;
    while (size > 0 && plain.data[size - 1] == '0') {
        size--;
    }
    return size > 0 && plain.data[size - 1] == '.' ? (tw_bytes){plain.data, size - 1} : plain;
}

tw_loose_result tw_parse_loose_number(tw_bytes text, char decimal_mark, tw_value *out) {
    plain_number by_point;
    plain_number by_comma;
    if (text.size > sizeof by_point.text) {
        return TW_LOOSE_BAD;
    }
    bool has_point = decimal_mark != ',' && respell(text, '.', &by_point);
    bool has_comma = decimal_mark != '.' && respell(text, ',', &by_comma);
    /* A mark is kept where it is a decimal one, and otherwise dropped. */
    if (has_point && has_comma && by_point.size != by_comma.size) {
        return TW_LOOSE_AMBIGUOUS;
    }
    if (!has_point && !has_comma) {
        return TW_LOOSE_BAD;
    }
    const plain_number *found = has_point ? &by_point : &by_comma;
    tw_bytes plain = {found->text, found->size};
    bool is_read = out->kind == TW_INT ? tw_parse_int(without_zero_fraction(plain), &out->as_int)
                                       : tw_parse_float(plain, &out->as_float);
    return is_read ? TW_LOOSE_READ : TW_LOOSE_BAD;
}
