/* memo.h: the results of a function, each with a count of the rows that use it.
 *
 * A result is read again only when its row is retracted. So once a memo is large, its long results (documents, vectors)
 * go to disk. If the disk will not take them, they stay in memory. */
#ifndef TW_STATE_MEMO_H
#define TW_STATE_MEMO_H

#include "base/slot_file.h"
#include "state/key_table.h"

/* Only calls for one row can be mistaken for each other, so a short hash of the arguments is enough. It is stored. */
typedef struct {
    tw_id row;
    uint64_t arguments;
} tw_call_key;

typedef struct {
    tw_key_table table; /* Its keys are tw_call_keys. */
    tw_cell key_cells[2], result_cell, value_cell;
    tw_layout result, value; /* With its mark, and without. */
    tw_slot_file file;
    bool is_for_tests; /* Every result that is not inline goes to disk. */
    atomic_bool has_no_disk;
} tw_memo;

/* It must not move. */
void tw_memo_init(tw_memo *self, tw_kind kind, bool is_for_tests, tw_memory *memory);
void tw_memo_free(tw_memo *self);

/* Whether the entry has no result, and nobody else is about to give it one. If so, the caller must. */
bool tw_memo_claim(tw_entry *entry);
/* `results` has a row for each entry. */
TW_MUST_CHECK tw_status tw_memo_keep(tw_memo *self, tw_entry *const *entries, uint32_t count, const tw_column *results,
                                     tw_arena *scratch);
/* The column lasts until the table is tidied, or the worker's scratch arena is rewound. */
TW_MUST_CHECK tw_status tw_memo_recall(const tw_memo *self, tw_entry *const *entries, uint32_t count, tw_worker *worker,
                                       tw_column *out);
void tw_memo_add_uses(tw_entry *entry, int64_t count);
/* The entry may have been dropped already. */
void tw_memo_drop_if_unused(tw_memo *self, tw_entry *entry);

#endif
