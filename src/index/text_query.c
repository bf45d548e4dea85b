#include "index/text_query.h"

#include "thalweg/search.h"
#include "value/number.h"
#include "value/scan.h"

enum { MAX_DEPTH = 16 };

static const double MAX_BOOST = 1e6;

/* Its functions give TW_BAD_VALUE where the text does not fit the syntax. */
typedef struct {
    tw_bytes rest;
    tw_arena *arena;
    tw_text_query *out;
    uint32_t word_room, clause_count;
} parser;

static const char BLANKS[] = " \t\r\n";

static bool is_among(char byte, const char *set) { return byte && strchr(set, byte); }

static void skip_blanks(parser *self) {
    while (is_among(tw_peek(self->rest), BLANKS)) {
        tw_skip(&self->rest, 1);
    }
}

static tw_bytes take_until(parser *self, const char *ends) {
    tw_bytes taken = {self->rest.data, 0};
    for (; self->rest.size && !is_among(*self->rest.data, ends); taken.size++) {
        tw_skip(&self->rest, 1);
    }
    return taken;
}

static bool take_keyword(parser *self, const char *keyword) {
    skip_blanks(self);
    size_t size = strlen(keyword);
    bool is_there = self->rest.size > size && memcmp(self->rest.data, keyword, size) == 0 &&
                    is_among(self->rest.data[size], BLANKS);
    tw_skip(&self->rest, is_there ? size : 0);
    skip_blanks(self);
    return is_there;
}

static tw_status make_clause(parser *self, tw_clause **out) {
    TW_TRY(++self->clause_count <= 4 * TW_MAX_QUERY_WORDS ? TW_OK : TW_BAD_VALUE);
    tw_clause made = {.boost = 1, .first_word = self->out->word_count};
    *out = TW_COPY(self->arena, tw_clause, &made, 1);
    return *out ? TW_OK : TW_OUT_OF_MEMORY;
}

static void add_words(parser *self, tw_bytes text, tw_clause *phrase) {
    tw_text_query *out = self->out;
    for (tw_word word; out->word_count < self->word_room && tw_take_word(&text, &word); phrase->word_count++) {
        out->words[out->word_count++] = word;
    }
}

static tw_status parse_group(parser *self, uint32_t depth, tw_clause *group);

static tw_status parse_operand(parser *self, uint32_t depth, tw_clause *out) {
    if (tw_take_byte(&self->rest, '(')) {
        TW_TRY(depth < MAX_DEPTH ? parse_group(self, depth + 1, out) : TW_BAD_VALUE);
        return tw_take_byte(&self->rest, ')') ? TW_OK : TW_BAD_VALUE;
    }
    if (tw_take_byte(&self->rest, '"')) {
        add_words(self, take_until(self, "\""), out);
        return tw_take_byte(&self->rest, '"') ? TW_OK : TW_BAD_VALUE;
    }
    tw_bytes token = take_until(self, " \t\r\n()\"^:[]{}");
    add_words(self, token, out);
    return token.size ? TW_OK : TW_BAD_VALUE;
}

static tw_status parse_clause(parser *self, uint32_t depth, tw_clause **out) {
    TW_TRY(make_clause(self, out));
    if (take_keyword(self, "NOT") || tw_take_byte(&self->rest, '-')) {
        (*out)->demand = TW_MUST_NOT_MATCH;
    } else if (tw_take_byte(&self->rest, '+')) {
        (*out)->demand = TW_MUST_MATCH;
    }
    TW_TRY(parse_operand(self, depth, *out));
    double *boost = &(*out)->boost;
    bool is_sound = !tw_take_byte(&self->rest, '^') || (tw_parse_float(take_until(self, " \t\r\n)"), boost) &&
                                                        *boost <= MAX_BOOST && *boost * MAX_BOOST >= 1);
    return is_sound ? TW_OK : TW_BAD_VALUE;
}

static tw_status parse_chain(parser *self, uint32_t depth, tw_clause **out) {
    tw_clause *last = NULL;
    TW_TRY(parse_clause(self, depth, &last));
    *out = last;
    if (!take_keyword(self, "AND")) {
        return TW_OK;
    }
    TW_TRY(make_clause(self, out));
    (*out)->first_child = last;
    do {
        TW_TRY(parse_clause(self, depth, &last->next));
        last = last->next;
    } while (take_keyword(self, "AND"));
    for (tw_clause *each = (*out)->first_child; each; each = each->next) {
        each->demand = each->demand == TW_MAY_MATCH ? TW_MUST_MATCH : each->demand;
    }
    return TW_OK;
}

static tw_status parse_group(parser *self, uint32_t depth, tw_clause *group) {
    skip_blanks(self);
    for (tw_clause **end = &group->first_child; self->rest.size && *self->rest.data != ')'; end = &(*end)->next) {
        take_keyword(self, "OR");
        TW_TRY(parse_chain(self, depth, end));
    }
    return TW_OK;
}

static tw_status take_as_plain_words(parser *self, tw_bytes text) {
    tw_clause all = {0};
    self->out->word_count = self->clause_count = 0;
    TW_TRY(make_clause(self, &self->out->root));
    add_words(self, text, &all);
    tw_clause **end = &self->out->root->first_child;
    for (uint32_t index = 0; index < all.word_count; index++, end = &(*end)->next) {
        TW_TRY(make_clause(self, end));
        (*end)->first_word = index;
        (*end)->word_count = 1;
    }
    return TW_OK;
}

tw_status tw_parse_text_query(tw_bytes text, tw_arena *arena, tw_text_query *out) {
    parser self = {text, arena, out, 0, 0};
    tw_word word;
    for (tw_bytes rest = text; tw_take_word(&rest, &word);) {
        TW_TRY(++self.word_room <= TW_MAX_QUERY_WORDS ? TW_OK : TW_OVER_LIMIT);
    }
    *out = (tw_text_query){.words = TW_ARRAY(arena, tw_word, self.word_room)};
    TW_TRY_ALLOC(out->words);
    TW_TRY(make_clause(&self, &out->root));
    tw_status status = parse_group(&self, 0, out->root);
    return status == TW_BAD_VALUE || (status == TW_OK && self.rest.size) ? take_as_plain_words(&self, text) : status;
}
