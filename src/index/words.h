/* words.h: the words of some texts, and where each occurs. A word is a run of letters and digits, in lower case. */
#ifndef TW_INDEX_WORDS_H
#define TW_INDEX_WORDS_H

#include "state/key_table.h"

enum { TW_MAX_WORD_BYTES = 39 }; /* A longer run is passed over. */

typedef struct {
    char data[TW_MAX_WORD_BYTES + sizeof(uint32_t)];
    size_t size;
} tw_word;

/* False if `*text` has no more. */
bool tw_take_word(tw_bytes *text, tw_word *out);

typedef struct {
    uint32_t slot, position;
} tw_occurrence;

/* Those of one text lie together, in order. */
typedef struct {
    tw_occurrence *at;
    uint32_t count, room;
    uint32_t text_count;
} tw_occurrences;

typedef struct {
    tw_cell cell;
    tw_key_table by_word;
    tw_buffer lists, free_lists; /* Of tw_occurrences, and of the numbers of the unused ones. */
    _Atomic size_t list_bytes;
    tw_buffer lengths; /* Of uint32_t, by slot: in words, or 0 once it is removed. */
    uint64_t total_length;
} tw_words;

/* It must not move. */
void tw_words_init(tw_words *self, tw_memory *memory);
/* It can be used again. */
void tw_words_free(tw_words *self);
size_t tw_words_bytes(const tw_words *self);

/* These are as in finder.h. */
TW_MUST_CHECK tw_status tw_words_add(tw_words *self, uint32_t slot, tw_bytes text);
TW_MUST_CHECK tw_status tw_words_remove(tw_words *self, uint32_t slot, tw_bytes text);
TW_MUST_CHECK tw_status tw_words_settle(tw_words *self, tw_worker *lead);

tw_occurrences tw_words_find(const tw_words *self, const tw_word *word);

#endif
