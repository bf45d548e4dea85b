#include "value/letter_case.h"

#include <wctype.h>

#include "base/os_locale.h"
#include "base/os_thread.h"
#include "value/scan.h"
#include "value/utf8.h"

enum { CAPITAL_I_WITH_DOT = 0x130, CAPITAL_IOTA = 0x399, CAPITAL_SIGMA = 0x3A3, FINAL_SIGMA = 0x3C2 };

/* Both are filled in once, and then only read. */
static locale_t unicode;

/* What the functions below give for the characters of two bytes, which spell most alphabets that have cases. */
static struct {
    uint16_t changed[TW_SWAPPED_CASE + 1]; /* In UTF-8, or 0 if that is of another size or depends on neighbours. */
    bool has_case;
} two_byte_letters[0x800];

typedef struct {
    uint32_t code_point;
    char upper[8], title[8];
} expansion;

/* The C library maps one character to one. These become several, by Unicode's SpecialCasing.txt. */
static const expansion expansions[] = {
    {0x00DF, "SS", "Ss"},
    {0x0149, "\u02BCN", "\u02BCN"},
    {0x01F0, "J\u030C", "J\u030C"},
    {0x0390, "\u0399\u0308\u0301", "\u0399\u0308\u0301"},
    {0x03B0, "\u03A5\u0308\u0301", "\u03A5\u0308\u0301"},
    {0x0587, "\u0535\u0552", "\u0535\u0582"},
    {0x1E96, "H\u0331", "H\u0331"},
    {0x1E97, "T\u0308", "T\u0308"},
    {0x1E98, "W\u030A", "W\u030A"},
    {0x1E99, "Y\u030A", "Y\u030A"},
    {0x1E9A, "A\u02BE", "A\u02BE"},
    {0x1F50, "\u03A5\u0313", "\u03A5\u0313"},
    {0x1F52, "\u03A5\u0313\u0300", "\u03A5\u0313\u0300"},
    {0x1F54, "\u03A5\u0313\u0301", "\u03A5\u0313\u0301"},
    {0x1F56, "\u03A5\u0313\u0342", "\u03A5\u0313\u0342"},
    {0x1FB2, "\u1FBA\u0399", "\u1FBA\u0345"},
    {0x1FB3, "\u0391\u0399", "\u1FBC"},
    {0x1FB4, "\u0386\u0399", "\u0386\u0345"},
    {0x1FB6, "\u0391\u0342", "\u0391\u0342"},
    {0x1FB7, "\u0391\u0342\u0399", "\u0391\u0342\u0345"},
    {0x1FBC, "\u0391\u0399", "\u1FBC"},
    {0x1FC2, "\u1FCA\u0399", "\u1FCA\u0345"},
    {0x1FC3, "\u0397\u0399", "\u1FCC"},
    {0x1FC4, "\u0389\u0399", "\u0389\u0345"},
    {0x1FC6, "\u0397\u0342", "\u0397\u0342"},
    {0x1FC7, "\u0397\u0342\u0399", "\u0397\u0342\u0345"},
    {0x1FCC, "\u0397\u0399", "\u1FCC"},
    {0x1FD2, "\u0399\u0308\u0300", "\u0399\u0308\u0300"},
    {0x1FD3, "\u0399\u0308\u0301", "\u0399\u0308\u0301"},
    {0x1FD6, "\u0399\u0342", "\u0399\u0342"},
    {0x1FD7, "\u0399\u0308\u0342", "\u0399\u0308\u0342"},
    {0x1FE2, "\u03A5\u0308\u0300", "\u03A5\u0308\u0300"},
    {0x1FE3, "\u03A5\u0308\u0301", "\u03A5\u0308\u0301"},
    {0x1FE4, "\u03A1\u0313", "\u03A1\u0313"},
    {0x1FE6, "\u03A5\u0342", "\u03A5\u0342"},
    {0x1FE7, "\u03A5\u0308\u0342", "\u03A5\u0308\u0342"},
    {0x1FF2, "\u1FFA\u0399", "\u1FFA\u0345"},
    {0x1FF3, "\u03A9\u0399", "\u1FFC"},
    {0x1FF4, "\u038F\u0399", "\u038F\u0345"},
    {0x1FF6, "\u03A9\u0342", "\u03A9\u0342"},
    {0x1FF7, "\u03A9\u0342\u0399", "\u03A9\u0342\u0345"},
    {0x1FFC, "\u03A9\u0399", "\u1FFC"},
    {0xFB00, "FF", "Ff"},
    {0xFB01, "FI", "Fi"},
    {0xFB02, "FL", "Fl"},
    {0xFB03, "FFI", "Ffi"},
    {0xFB04, "FFL", "Ffl"},
    {0xFB05, "ST", "St"},
    {0xFB06, "ST", "St"},
    {0xFB13, "\u0544\u0546", "\u0544\u0576"},
    {0xFB14, "\u0544\u0535", "\u0544\u0565"},
    {0xFB15, "\u0544\u053B", "\u0544\u056B"},
    {0xFB16, "\u054E\u0546", "\u054E\u0576"},
    {0xFB17, "\u0544\u053D", "\u0544\u056D"},
};

static const expansion *expansion_of(uint32_t code_point) {
    for (const expansion *entry = expansions; entry < expansions + TW_COUNT_OF(expansions); entry++) {
        if (entry->code_point >= code_point) {
            return entry->code_point == code_point ? entry : NULL;
        }
    }
    return NULL;
}

/* Unicode's case-ignorable characters, as far as they stand next to Greek: apostrophes, stops, accents and joiners. */
static bool is_ignored_for_case(uint32_t code_point) {
    static const uint16_t ranges[][2] = {
        {'\'', '\''},     {'.', '.'},       {':', ':'},       {'^', '^'},       {'`', '`'},       {0xA8, 0xA8},
        {0xAD, 0xAD},     {0xAF, 0xAF},     {0xB4, 0xB4},     {0xB7, 0xB8},     {0x2B0, 0x36F},   {0x374, 0x375},
        {0x37A, 0x37A},   {0x384, 0x385},   {0x387, 0x387},   {0x1FBD, 0x1FBD}, {0x1FBF, 0x1FC1}, {0x1FCD, 0x1FCF},
        {0x1FDD, 0x1FDF}, {0x1FED, 0x1FEF}, {0x1FFD, 0x1FFE}, {0x200B, 0x200F}, {0x2018, 0x2019}, {0x2024, 0x2024},
        {0x2027, 0x2027}, {0x202A, 0x202E}, {0x2060, 0x2064}, {0xFEFF, 0xFEFF}};
    size_t index = 0;
    while (index < TW_COUNT_OF(ranges) && ranges[index][1] < code_point) {
        index++;
    }
    return index < TW_COUNT_OF(ranges) && ranges[index][0] <= code_point;
}

static bool has_case(uint32_t code_point) {
    return code_point < 0x80 ? tw_is_ascii_letter((char)code_point)
                             : iswlower_l(code_point, unicode) || iswupper_l(code_point, unicode);
}

/* Whether the nearest character that counts, at the start or the end of `text`, has a case. */
static bool borders_on_letter(tw_bytes text, bool is_at_end) {
    while (text.size) {
        tw_bytes last = {text.data + text.size, 0};
        while (is_at_end && text.size && (last.size == 0 || tw_utf8_is_continuation(*last.data))) {
            last = (tw_bytes){text.data + --text.size, last.size + 1};
        }
        uint32_t code_point = tw_utf8_take(is_at_end ? &last : &text);
        if (!is_ignored_for_case(code_point)) {
            return has_case(code_point);
        }
    }
    return false;
}

/* `rest` is what follows the character in `text`. */
static char *put_lower(char *out, uint32_t code_point, tw_bytes text, tw_bytes rest) {
    if (code_point == CAPITAL_I_WITH_DOT) {
        return stpcpy(out, "i\u0307");
    }
    if (code_point == CAPITAL_SIGMA && !borders_on_letter(rest, false) &&
        borders_on_letter((tw_bytes){text.data, text.size - rest.size - 2}, true)) {
        return tw_utf8_put(out, FINAL_SIGMA);
    }
    return tw_utf8_put(out, towlower_l(code_point, unicode));
}

/* The letters for DZ, DŽ, LJ and NJ have a title case, between their upper and their lower. 0 for other characters. */
static uint32_t title_of_digraph(uint32_t code_point) {
    if (code_point >= 0x1C4 && code_point <= 0x1CC) {
        return code_point - ((code_point - 0x1C4) % 3) + 1;
    }
    return code_point >= 0x1F1 && code_point <= 0x1F3 ? 0x1F2 : 0;
}

static char *put_capital(char *out, uint32_t code_point, bool is_title) {
    if (is_title && title_of_digraph(code_point)) {
        return tw_utf8_put(out, title_of_digraph(code_point));
    }
    if (is_title && code_point >= 0x10D0 && code_point <= 0x10FF) { /* Georgian words begin with no capital. */
        return tw_utf8_put(out, code_point);
    }
    if (!is_title && code_point >= 0x1F80 && code_point <= 0x1FAF) { /* The iota under a vowel moves beside it. */
        static const uint32_t capital_vowels[] = {0x1F08, 0x1F28, 0x1F68};
        return tw_utf8_put(tw_utf8_put(out, capital_vowels[(code_point - 0x1F80) / 16] + (code_point % 8)),
                           CAPITAL_IOTA);
    }
    uint32_t upper = towupper_l(code_point, unicode);
    bool may_expand = code_point >> 8 == 0x1F || (upper == code_point && iswlower_l(code_point, unicode));
    const expansion *expanded = may_expand ? expansion_of(code_point) : NULL;
    return expanded ? stpcpy(out, is_title ? expanded->title : expanded->upper) : tw_utf8_put(out, upper);
}

/* Those digraphs, and Greek capitals with an iota under them, are neither upper nor lower. */
static bool is_title_case(uint32_t code_point) {
    return title_of_digraph(code_point) == code_point ||
           (code_point >= 0x1F80 && code_point <= 0x1FAF && (code_point & 8)) || code_point == 0x1FBC ||
           code_point == 0x1FCC || code_point == 0x1FFC;
}

static char *put_swapped(char *out, uint32_t code_point, tw_bytes text, tw_bytes rest) {
    if (is_title_case(code_point)) {
        return tw_utf8_put(out, code_point);
    }
    return iswupper_l(code_point, unicode) ? put_lower(out, code_point, text, rest)
                                           : put_capital(out, code_point, false);
}

static char *put_changed(char *out, uint32_t code_point, tw_bytes text, tw_bytes rest, tw_case wanted) {
    if (wanted == TW_LOWER_CASE) {
        return put_lower(out, code_point, text, rest);
    }
    return wanted == TW_SWAPPED_CASE ? put_swapped(out, code_point, text, rest)
                                     : put_capital(out, code_point, wanted == TW_TITLE_CASE);
}

static void load_tables(void) {
    unicode = tw_open_unicode_locale();
    for (uint32_t code_point = 0x80; unicode && code_point < TW_COUNT_OF(two_byte_letters); code_point++) {
        two_byte_letters[code_point].has_case = has_case(code_point);
        for (int wanted = 0; wanted <= TW_SWAPPED_CASE && code_point != CAPITAL_SIGMA; wanted++) {
            char text[8];
            if (put_changed(text, code_point, (tw_bytes){0}, (tw_bytes){0}, (tw_case)wanted) == text + 2) {
                memcpy(&two_byte_letters[code_point].changed[wanted], text, 2);
            }
        }
    }
}

static bool has_tables(void) {
    static tw_once once = TW_ONCE_INIT;
    tw_run_once(&once, load_tables);
    return unicode != NULL;
}

uint32_t tw_fold_wide_letter(uint32_t code_point) {
    if (!has_tables()) {
        return code_point;
    }
    return iswalnum_l(code_point, unicode) ? towlower_l(code_point, unicode) : 0;
}

/* Changes the ASCII that `rest` begins with, up to 16 bytes, and returns how many. */
TW_INLINE size_t put_ascii_run(char *out, tw_bytes rest, bool follows_letter, tw_case wanted) {
    tw_lanes bytes = tw_load_lanes(rest.data);
    tw_lanes changed = tw_change_ascii_case(bytes, tw_earlier_lanes(bytes, follows_letter ? 'a' : 0), wanted);
    memcpy(out, &changed, sizeof changed);
    return tw_lanes_before(tw_lane_bits((tw_lane_flags)bytes), rest.size);
}

/* The scripts of India and East Asia, for which the library need not be asked. */
static bool is_in_caseless_block(uint32_t code_point) {
    return (code_point >= 0x800 && code_point < 0x10A0) || (code_point >= 0x2E00 && code_point < 0xA640) ||
           (code_point >= 0xAC00 && code_point < 0xFB00);
}

/* `rest` begins with a character outside ASCII, which is taken. */
TW_INLINE char *put_character(char *out, tw_bytes text, tw_bytes *rest, tw_case wanted, bool *is_letter) {
    const char *start = rest->data;
    uint32_t code_point = ((start[0] & 0x1F) << 6) | (start[1] & 0x3F);
    if ((uint8_t)*start < 0xE0 && rest->size >= 2 && two_byte_letters[code_point].changed[wanted]) {
        tw_skip(rest, 2);
        *is_letter = two_byte_letters[code_point].has_case;
        return (char *)memcpy(out, &two_byte_letters[code_point].changed[wanted], 2) + 2;
    }
    code_point = tw_utf8_take(rest);
    if (is_in_caseless_block(code_point)) {
        *is_letter = false;
        memcpy(out, start, 4);
        return out + (rest->data - start);
    }
    *is_letter = has_case(code_point);
    return put_changed(out, code_point, text, *rest, wanted);
}

char *tw_change_case(char *out, tw_bytes text, tw_case wanted) {
    if (!has_tables()) {
        return NULL;
    }
    /* A copy behind the room for the result can be read past its end. */
    text.data = memcpy(out + (text.size * TW_MOST_CASE_GROWTH) + TW_LANE_COUNT, text.data, text.size);
    bool follows_letter = false;
    for (tw_bytes rest = text; rest.size;) {
        if ((uint8_t)*rest.data < 0x80) {
            size_t size = put_ascii_run(out, rest, follows_letter, wanted);
            follows_letter = tw_is_ascii_letter(rest.data[size - 1]);
            out += size;
            tw_skip(&rest, size);
        } else {
            out = put_character(out, text, &rest, wanted == TW_TITLE_CASE && follows_letter ? TW_LOWER_CASE : wanted,
                                &follows_letter);
        }
    }
    return out;
}
