/* text_query.h: parses a query for texts.
 *
 *     group  = { chain | OR }
 *     chain  = clause { AND clause }
 *     clause = [ + | - | NOT ] ( words | "words" | ( group ) ) [ ^ number ]
 *
 * People's questions often do not fit that. One that does not is taken as its words, any of which may match. */
#ifndef TW_INDEX_TEXT_QUERY_H
#define TW_INDEX_TEXT_QUERY_H

#include "index/words.h"

typedef enum { TW_MAY_MATCH, TW_MUST_MATCH, TW_MUST_NOT_MATCH } tw_demand;

/* A group of clauses, or else a phrase, which may be of one word. */
typedef struct tw_clause {
    struct tw_clause *next, *first_child;
    tw_demand demand;
    double boost;
    uint32_t first_word, word_count;
} tw_clause;

typedef struct {
    tw_clause *root;
    tw_word *words;
    uint32_t word_count;
} tw_text_query;

/* Fails with TW_OVER_LIMIT beyond TW_MAX_QUERY_WORDS. */
TW_MUST_CHECK tw_status tw_parse_text_query(tw_bytes text, tw_arena *arena, tw_text_query *out);

#endif
