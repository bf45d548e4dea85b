#include "index/words.h"

#include "value/letter_case.h"
#include "value/utf8.h"

bool tw_take_word(tw_bytes *text, tw_word *out) {
    out->size = 0;
    while (text->size) {
        uint32_t letter = tw_fold_letter(tw_utf8_take(text));
        if (letter && out->size <= TW_MAX_WORD_BYTES) {
            out->size = (size_t)(tw_utf8_put(out->data + out->size, letter) - out->data);
        } else if (!letter && out->size > 0 && out->size <= TW_MAX_WORD_BYTES) {
            return true;
        } else if (!letter) {
            out->size = 0;
        }
    }
    return out->size > 0 && out->size <= TW_MAX_WORD_BYTES;
}

/* A word's occurrences lie in the arena of its partition. */

static tw_occurrences *list_of(const tw_key_table *table, const tw_entry *entry) {
    return tw_entry_payload(table, entry);
}

static tw_status move_list(tw_key_table *table, tw_entry *entry, const void *from, uint32_t room) {
    tw_occurrences *list = list_of(table, entry);
    tw_occurrence *moved = TW_ARRAY(&tw_partition_of(table, entry)->arena, tw_occurrence, room);
    TW_TRY_ALLOC(moved);
    if (list->count) {
        memcpy(moved, from, list->count * sizeof *moved);
        tw_key_table_litter(table, entry, list->room * sizeof *moved);
    }
    list->at = moved;
    list->room = room;
    return TW_OK;
}

static tw_status save_list(const tw_key_table *table, const tw_entry *entry, tw_buffer *out) {
    const tw_occurrences *list = list_of(table, entry);
    TW_TRY(tw_save_word(out, list->text_count));
    return tw_save_bytes(out, (tw_bytes){(const char *)list->at, list->count * sizeof *list->at});
}

static tw_status load_list(tw_key_table *table, tw_entry *entry, tw_saved *saved) {
    tw_occurrences *list = list_of(table, entry);
    list->text_count = (uint32_t)tw_saved_word(saved);
    tw_bytes bytes = tw_saved_bytes(saved);
    list->count = (uint32_t)(bytes.size / sizeof *list->at);
    /* With no room to spare, the next text would move every common word's list again. */
    return move_list(table, entry, bytes.data, list->count + (list->count / 8));
}

void tw_words_init(tw_words *self, tw_memory *memory) {
    static const tw_payload_class lists = {save_list, load_list};
    *self = (tw_words){.cell.kind = TW_STR, .lengths = tw_buffer_make(memory)};
    tw_key_table_init(&self->by_word, tw_layout_make(&self->cell, 1, false), sizeof(tw_occurrences), &lists, self,
                      memory);
}

void tw_words_free(tw_words *self) {
    tw_key_table_free(&self->by_word);
    tw_buffer_free(&self->lengths);
    self->total_length = 0;
}

static tw_status add_occurrence(tw_key_table *table, const tw_word *word, tw_occurrence occurrence) {
    tw_view key = tw_view_of_padded(word->data, word->size);
    tw_entry *entry = NULL;
    TW_TRY(tw_key_table_add_record(table, (const char *)&key, &entry));
    tw_occurrences *list = list_of(table, entry);
    if (list->count == list->room) {
        TW_TRY(list->room < UINT32_MAX / 2 ? move_list(table, entry, list->at, TW_MAX(2 * list->room, 1))
                                           : TW_OVER_LIMIT);
    }
    list->text_count += list->count == 0 || list->at[list->count - 1].slot != occurrence.slot;
    list->at[list->count++] = occurrence;
    return TW_OK;
}

tw_status tw_words_add(tw_words *self, uint32_t slot, tw_bytes text) {
    uint32_t length = 0;
    TW_TRY(slot * sizeof length == self->lengths.size ? tw_buffer_append(&self->lengths, &length, sizeof length)
                                                      : TW_OK);
    for (tw_word word = {0}; tw_take_word(&text, &word); length++) {
        TW_TRY(add_occurrence(&self->by_word, &word, (tw_occurrence){slot, length}));
    }
    ((uint32_t *)self->lengths.data)[slot] = length;
    self->total_length += length;
    return TW_OK;
}

static tw_entry *entry_of(const tw_words *self, const tw_word *word) {
    tw_view key = tw_view_of(word->data, word->size);
    return tw_key_table_find_record(&self->by_word, (const char *)&key);
}

tw_occurrences tw_words_find(const tw_words *self, const tw_word *word) {
    const tw_entry *entry = entry_of(self, word);
    return entry ? *list_of(&self->by_word, entry) : (tw_occurrences){0};
}

/* Each list is cleared once, of all the texts that a commit removes. */
tw_status tw_words_remove(tw_words *self, uint32_t slot, tw_bytes text) {
    uint32_t *length = (uint32_t *)self->lengths.data + slot;
    self->total_length -= *length;
    *length = 0;
    for (tw_word word; tw_take_word(&text, &word);) {
        TW_TRY(tw_key_table_touch(&self->by_word, entry_of(self, &word)));
    }
    return TW_OK;
}

static tw_status drop_removed(void *context, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    (void)worker;
    tw_words *self = context;
    const uint32_t *lengths = (const uint32_t *)self->lengths.data;
    for (tw_entry *const *entry = entries; entry < entries + count; entry++) {
        tw_occurrences *list = list_of(&self->by_word, *entry);
        uint32_t kept = 0;
        uint32_t last_dropped = UINT32_MAX;
        for (const tw_occurrence *each = list->at, *end = each + list->count; each < end; each++) {
            if (TW_LIKELY(lengths[each->slot])) {
                list->at[kept++] = *each;
            } else {
                list->text_count -= each->slot != last_dropped;
                last_dropped = each->slot;
            }
        }
        (*entry)->flags = 0;
        list->count = kept;
        if (kept == 0) {
            tw_key_table_litter(&self->by_word, *entry, list->room * sizeof *list->at);
            tw_key_table_remove(&self->by_word, *entry);
        } else if (kept < list->room / 4) {
            TW_TRY(move_list(&self->by_word, *entry, list->at, 2 * kept));
        }
    }
    return TW_OK;
}

tw_status tw_words_settle(tw_words *self, tw_worker *lead) {
    TW_TRY(tw_key_table_each_touched(&self->by_word, drop_removed, self, lead));
    return tw_key_table_tidy(&self->by_word, lead);
}
