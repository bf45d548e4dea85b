/* An input is a time zone's file. If it is read, conversions in the zone must agree with a search of its periods. */
#include <stdlib.h>

#include "base/hash.h"
#include "files/folder.h"
#include "format/decoding.h"
#include "fuzz.h"
#include "value/time_zone.h"

#define COUNT(byte) "\0\0\0" byte
#define HEADER(changes, types)                                                                                         \
    "TZif2\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0" COUNT("\0") COUNT("\0") COUNT("\0") COUNT(changes) COUNT(types) COUNT("\1")
#define GREENWICH "\0\0\0\0\0\0"
#define EAST "\0\0\x0e\x10\0\0"
#define WEST "\xff\xff\xb9\xb0\1\0"
#define OLD_BLOCK HEADER("\0", "\1") GREENWICH "\0"
#define FIXED(rule) BYTES(OLD_BLOCK OLD_BLOCK "\n" rule "\n")
#define CHANGING(rule)                                                                                                 \
    BYTES(OLD_BLOCK HEADER("\3", "\3") "\xff\xff\xff\xff\x80\0\0\0"                                                    \
                                       "\0\0\0\0\x10\0\0\0"                                                            \
                                       "\0\0\0\0\x60\0\0\0"                                                            \
                                       "\1\2\1" GREENWICH EAST WEST "\0\n" rule "\n")

static const tw_bytes SEEDS[] = {
    FIXED("UTC0"),
    FIXED("<-03>3<-02>2:30:15,J60/-1,300/25"),
    CHANGING(""),
    CHANGING("CET-1CEST,M3.5.0,M10.5.0/3"),
    CHANGING("AEST-10AEDT,M10.1.0,M4.1.0/3"),
};

static void check_instant(const tw_zone *zone, int64_t seconds) {
    const tw_period *period = zone->periods;
    while (period[1].start <= seconds) {
        period++;
    }
    int64_t utc = 0;
    int64_t naive = 0;
    int64_t back = 0;
    if (tw_time_of(seconds, 0, &utc) && tw_zone_to_naive(zone, utc, &naive)) {
        assert_int_equal(naive - utc, period->offset * TW_SECOND);
        if (tw_zone_to_utc(zone, naive, &back)) {
            assert_true(llabs((back / TW_SECOND) - seconds) <= INT64_C(2) * TW_MOST_OFFSET_SECONDS);
        }
    }
}

static void check_zone(const tw_zone *zone, uint64_t random) {
    uint32_t count = 0;
    assert_int_equal(zone->periods[0].start, -TW_ZONE_REACH);
    for (; zone->periods[count].start < TW_ZONE_REACH; count++) {
        assert_true(zone->periods[count].start < zone->periods[count + 1].start);
        assert_true(llabs(zone->periods[count].offset) < TW_MOST_OFFSET_SECONDS);
    }
    for (int probe = 0; probe < 4; probe++) {
        int64_t change = zone->periods[random_below(&random, count)].start;
        check_instant(zone, change);
        check_instant(zone, TW_MAX(change - 1, -TW_ZONE_REACH));
    }
    check_instant(zone, INT64_MAX / TW_SECOND);
    check_instant(zone, INT64_MIN / TW_SECOND);
}

static bool try_input(tw_bytes input) {
    setenv("TZDIR", ".", 1);
    write_bytes("Zone", input);
    tw_arena arena = new_arena();
    tw_zone_cache *cache = NULL;
    const tw_zone *zone = NULL;
    tw_status status = tw_zone_find(&cache, bytes_of("Zone"), &arena, &zone, &(tw_error){0});
    assert_true(status == TW_OK || status == TW_BAD_VALUE);
    if (status == TW_OK) {
        check_zone(zone, tw_hash_bytes(input.data, input.size));
    }
    /* A file is read into a roomy buffer, which would hide a read past its end. */
    tw_status direct = tw_tzif_read(input, &arena, &(const tw_period *){NULL});
    assert_int_equal(direct == TW_OK, status == TW_OK);
    tw_arena_free(&arena);
    return status == TW_OK;
}

const fuzz_target target = {try_input, SEEDS, TW_COUNT_OF(SEEDS), 3000};
