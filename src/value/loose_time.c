#include "value/loose_time.h"

#include <string.h>
#include <strings.h>

#include "value/datetime.h"
#include "value/scan.h"
#include "value/time_field.h"

enum { YEAR_DIGITS = 4, SHORT_NAME_BYTES = 3 };

typedef struct {
    int64_t value;
    size_t digit_count;
} number;

static number take_number(tw_bytes *text) {
    number taken;
    taken.digit_count = tw_take_digits(text, 8, &taken.value);
    return taken;
}

static bool is_short(number part) { return part.digit_count == 1 || part.digit_count == 2; }

static bool take_any_of(tw_bytes *text, const char *bytes) {
    size_t size = text->size;
    while (tw_peek(*text) && strchr(bytes, tw_peek(*text))) {
        tw_skip(text, 1);
    }
    return text->size < size;
}

static bool take_word(tw_bytes *text, const char *word) {
    size_t size = strlen(word);
    bool is_there = text->size >= size && strncasecmp(text->data, word, size) == 0;
    tw_skip(text, is_there ? size : 0);
    return is_there;
}

/* The number of an English name, whole or cut to three letters or more, or 0. */
static int32_t take_name(tw_bytes *text, tw_time_field field) {
    size_t size = 0;
    while (size < text->size && tw_is_ascii_letter(text->data[size])) {
        size++;
    }
    for (int32_t value = 1; size >= SHORT_NAME_BYTES && tw_field_name(field, value); value++) {
        if (strncasecmp(tw_field_name(field, value), text->data, size) == 0) {
            tw_skip(text, size);
            return value;
        }
    }
    return 0;
}

/* Dates, as days since 1970 */

static tw_loose_result give_date(number year, int64_t month, int64_t day, int64_t *days) {
    tw_date date = {(int32_t)year.value, (int32_t)month, (int32_t)day};
    if (year.digit_count != YEAR_DIGITS || !tw_date_exists(date)) {
        return TW_LOOSE_BAD;
    }
    *days = tw_days_of(date);
    return TW_LOOSE_READ;
}

/* A week, and so its year, is that of its Thursday. */
static tw_loose_result take_week_date(tw_bytes *text, number year, int64_t *days) {
    int64_t week = 0;
    int64_t weekday = 0;
    bool has_week = tw_take_digits(text, 2, &week) == 2;
    tw_take_byte(text, '-');
    if (!has_week || !tw_take_digits(text, 1, &weekday) || weekday < 1 || weekday > 7 ||
        give_date(year, 1, 4, days) != TW_LOOSE_READ) {
        return TW_LOOSE_BAD;
    }
    int64_t monday = *days - tw_weekday_of(*days) + (7 * (week - 1));
    *days = monday + weekday - 1;
    return tw_date_of(monday + 3).year == year.value ? TW_LOOSE_READ : TW_LOOSE_BAD;
}

static tw_loose_result give_ordinal_date(number year, int64_t day, int64_t *days) {
    if (give_date(year, 1, 1, days) != TW_LOOSE_READ) {
        return TW_LOOSE_BAD;
    }
    *days += day - 1;
    return tw_date_of(*days).year == year.value ? TW_LOOSE_READ : TW_LOOSE_BAD;
}

/* Nobody who writes dots puts the month first. */
static tw_loose_result give_date_with_year_last(number first, number second, number year, char mark, int64_t *days) {
    int64_t other_days = 0;
    if (!is_short(first) || !is_short(second)) {
        return TW_LOOSE_BAD;
    }
    tw_loose_result day_first = give_date(year, second.value, first.value, days);
    if (mark == '.' || give_date(year, first.value, second.value, &other_days) != TW_LOOSE_READ) {
        return day_first;
    }
    bool differ = day_first == TW_LOOSE_READ && *days != other_days;
    *days = other_days;
    return differ ? TW_LOOSE_AMBIGUOUS : TW_LOOSE_READ;
}

/* After the month's name. `first` is the number before that, if there is one. */
static tw_loose_result take_named_date(tw_bytes *text, number first, int32_t month, int64_t *days) {
    take_any_of(text, " -/.,");
    number second = take_number(text);
    if (first.digit_count == 0) {
        first = second;
        (void)(take_word(text, "st") || take_word(text, "nd") || take_word(text, "rd") || take_word(text, "th"));
        take_any_of(text, " -/,");
        second = take_number(text);
    }
    number day = is_short(first) ? first : second;
    return is_short(day) ? give_date(is_short(first) ? second : first, month, day.value, days) : TW_LOOSE_BAD;
}

static tw_loose_result take_date(tw_bytes *text, int64_t *days) {
    number first = take_number(text);
    if (first.digit_count == 8) {
        return give_date((number){first.value / 10000, YEAR_DIGITS}, first.value / 100 % 100, first.value % 100, days);
    }
    if (first.digit_count == 7) {
        return give_ordinal_date((number){first.value / 1000, YEAR_DIGITS}, first.value % 1000, days);
    }
    (void)(take_word(text, "st") || take_word(text, "nd") || take_word(text, "rd") || take_word(text, "th"));
    char mark = tw_peek(*text);
    tw_skip(text, first.digit_count && mark && strchr(" -/.", mark));
    take_any_of(text, " ");
    int32_t month = take_name(text, TW_FIELD_MONTH);
    if (month) {
        return take_named_date(text, first, month, days);
    }
    if (tw_take_byte(text, 'W')) {
        return take_week_date(text, first, days);
    }
    number second = take_number(text);
    if (second.digit_count == 3 && mark == '-') {
        return give_ordinal_date(first, second.value, days);
    }
    if (!is_short(second) || !strchr("-/.", mark) || !tw_take_byte(text, mark)) {
        return TW_LOOSE_BAD;
    }
    number third = take_number(text);
    return is_short(third) ? give_date(first, second.value, third.value, days)
                           : give_date_with_year_last(first, second, third, mark, days);
}

/* Times of day */

static void take_blanks(tw_bytes *text) {
    while (tw_take_byte(text, ' ') || take_word(text, "\u202F") || take_word(text, "\u00A0")) {
    }
}

/* A fraction is one of the last part that is given. */
static bool take_clock(tw_bytes *text, int64_t *nanoseconds) {
    static const int64_t seconds_in[] = {3600, 60, 1};
    int64_t parts[3] = {0};
    size_t hour_digits = tw_take_digits(text, 2, &parts[0]);
    size_t last = 0;
    while (last < 2 && (tw_take_byte(text, ':') || tw_is_digit(tw_peek(*text)))) {
        if (tw_take_digits(text, 2, &parts[++last]) != 2) {
            return false;
        }
    }
    int64_t fraction = 0;
    if ((tw_take_byte(text, '.') || tw_take_byte(text, ',')) && !tw_take_fraction(text, &fraction)) {
        return false;
    }
    take_blanks(text);
    bool is_late = take_word(text, "pm") || take_word(text, "p.m.");
    if (is_late || take_word(text, "am") || take_word(text, "a.m.")) {
        if (parts[0] < 1 || parts[0] > 12) {
            return false;
        }
        parts[0] = (parts[0] % 12) + (is_late ? 12 : 0);
    }
    *nanoseconds = (tw_seconds_of(0, parts[0], parts[1], parts[2]) * TW_SECOND) + (fraction * seconds_in[last]);
    return hour_digits && (tw_clock_exists(parts[0], parts[1], parts[2]) || (parts[0] == 24 && *nanoseconds == TW_DAY));
}

tw_loose_result tw_parse_loose_time(tw_bytes text, bool is_utc, int64_t *out) {
    int64_t days = 0;
    int64_t clock = 0;
    int64_t offset = 0;
    int32_t weekday = take_name(&text, TW_FIELD_ISO_WEEKDAY);
    take_any_of(&text, weekday ? " ,." : "");
    tw_loose_result result = take_date(&text, &days);
    if (result != TW_LOOSE_READ) {
        return result;
    }
    /* After a blank, only a colon shows that a number is a time. */
    bool has_clock =
        take_word(&text, "T") || (take_any_of(&text, " ,") && memchr(text.data, ':', TW_MIN(text.size, 3)));
    if ((has_clock && !take_clock(&text, &clock)) || (weekday && weekday != tw_weekday_of(days) + 1)) {
        return TW_LOOSE_BAD;
    }
    take_blanks(&text);
    bool has_offset = take_word(&text, "UTC") || take_word(&text, "GMT");
    if (text.size) {
        has_offset = tw_take_offset(&text, &offset) && text.size == 0;
        if (!has_offset) {
            return TW_LOOSE_BAD;
        }
    }
    int64_t seconds = tw_seconds_of(days, 0, 0, (clock / TW_SECOND) - offset);
    bool fits = (is_utc ? has_offset : offset == 0) && tw_time_of(seconds, clock % TW_SECOND, out);
    return fits ? TW_LOOSE_READ : TW_LOOSE_BAD;
}
