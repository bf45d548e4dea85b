/* An input is a query for texts. However it is parsed, its phrases must hold each of its words once, in order. */
#include "fuzz.h"
#include "index/text_query.h"

static const tw_bytes SEEDS[] = {
    BYTES("quick OR dog AND NOT lazy"),
    BYTES("+(\"fox trot\" \xC5\xBB\xC3\xB3\xC5\x82w)^2.5 -fox-trot"),
};

/* Returns whether it has a demand, which plain words never do. */
static bool check_clause(const tw_clause *clause, uint32_t *word_count) {
    bool has_demand = clause->demand != TW_MAY_MATCH;
    assert_true(clause->boost > 0);
    if (clause->word_count) {
        assert_null(clause->first_child);
        assert_int_equal(clause->first_word, *word_count);
        *word_count += clause->word_count;
    }
    for (const tw_clause *child = clause->first_child; child; child = child->next) {
        has_demand |= check_clause(child, word_count);
    }
    return has_demand;
}

static bool try_input(tw_bytes input) {
    tw_memory *own = tw_memory_create();
    tw_arena arena = tw_arena_make(own);
    tw_text_query query;
    tw_status status = tw_parse_text_query(input, &arena, &query);
    bool has_demand = false;
    if (status != TW_OVER_LIMIT) {
        assert_ok(status);
        uint32_t word_count = 0;
        has_demand = check_clause(query.root, &word_count);
        assert_int_equal(word_count, query.word_count);
    }
    tw_arena_free(&arena);
    tw_memory_destroy(own);
    return has_demand;
}

const fuzz_target target = {try_input, SEEDS, TW_COUNT_OF(SEEDS), 5000};
