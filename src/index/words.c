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

/* A word's occurrences are a block of their own, since in an arena each doubling would leave the last one behind. Its
 * entry has the number of that list, from 1. */

static uint64_t *number_in(const tw_key_table *table, const tw_entry *entry) { return tw_entry_payload(table, entry); }

static tw_occurrences *list_of(const tw_words *self, const tw_entry *entry) {
    return (tw_occurrences *)self->lists.data + (*number_in(&self->by_word, entry) - 1);
}

static tw_status take_list(tw_words *self, uint64_t *number) {
    if (self->free_lists.size) {
        self->free_lists.size -= sizeof *number;
        *number = tw_load_word(self->free_lists.data + self->free_lists.size);
        return TW_OK;
    }
    *number = (self->lists.size / sizeof(tw_occurrences)) + 1;
    return tw_buffer_append(&self->lists, &(tw_occurrences){0}, sizeof(tw_occurrences));
}

static tw_status resize_list(tw_words *self, tw_occurrences *list, uint32_t room) {
    tw_occurrence *moved = room ? tw_alloc(self->by_word.memory, room * sizeof *moved) : NULL;
    TW_TRY_ALLOC(moved || !room);
    if (moved && list->count) {
        memcpy(moved, list->at, list->count * sizeof *moved);
    }
    tw_free(self->by_word.memory, list->at, list->room * sizeof *moved);
    self->list_bytes += ((size_t)room - list->room) * sizeof *moved;
    list->at = moved;
    list->room = room;
    return TW_OK;
}

static tw_status save_number(const tw_key_table *table, const tw_entry *entry, tw_buffer *out) {
    return tw_save_word(out, *number_in(table, entry));
}

static tw_status load_number(tw_key_table *table, tw_entry *entry, tw_saved *saved) {
    *number_in(table, entry) = tw_saved_word(saved);
    return TW_OK;
}

void tw_words_init(tw_words *self, tw_memory *memory) {
    static const tw_payload_class numbers = {save_number, load_number};
    *self = (tw_words){.cell.kind = TW_STR};
    self->lists = self->free_lists = self->lengths = tw_buffer_make(memory);
    tw_key_table_init(&self->by_word, tw_layout_make(&self->cell, 1, false), sizeof(uint64_t), &numbers, self, memory);
}

void tw_words_free(tw_words *self) {
    for (size_t at = 0; at < self->lists.size; at += sizeof(tw_occurrences)) {
        const tw_occurrences *list = (const tw_occurrences *)(self->lists.data + at);
        tw_free(self->by_word.memory, list->at, list->room * sizeof *list->at);
    }
    tw_key_table_free(&self->by_word);
    tw_buffer_free(&self->lists);
    tw_buffer_free(&self->free_lists);
    tw_buffer_free(&self->lengths);
    self->total_length = 0;
    self->list_bytes = 0;
}

size_t tw_words_bytes(const tw_words *self) {
    return tw_key_table_bytes(&self->by_word) + self->lists.capacity + self->list_bytes + self->lengths.capacity;
}

static tw_status add_occurrence(tw_words *self, const tw_word *word, tw_occurrence occurrence) {
    tw_view key = tw_view_of_padded(word->data, word->size);
    tw_entry *entry = NULL;
    TW_TRY(tw_key_table_add_record(&self->by_word, (const char *)&key, &entry));
    uint64_t *number = number_in(&self->by_word, entry);
    TW_TRY(*number ? TW_OK : take_list(self, number));
    tw_occurrences *list = list_of(self, entry);
    if (list->count == list->room) {
        TW_TRY(list->room < UINT32_MAX / 2 ? resize_list(self, list, TW_MAX(2 * list->room, 2)) : TW_OVER_LIMIT);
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
        TW_TRY(add_occurrence(self, &word, (tw_occurrence){slot, length}));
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
    return entry ? *list_of(self, entry) : (tw_occurrences){0};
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
        tw_occurrences *list = list_of(self, *entry);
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
        TW_TRY(kept == 0 || kept < list->room / 4 ? resize_list(self, list, 2 * kept) : TW_OK);
    }
    return TW_OK;
}

tw_status tw_words_settle(tw_words *self, tw_worker *lead) {
    TW_TRY(tw_key_table_each_touched(&self->by_word, drop_removed, self, lead));
    tw_entry **entries = NULL;
    size_t count = 0;
    TW_TRY(tw_key_table_list(&self->by_word, true, &lead->scratch, &entries, &count));
    for (size_t at = 0; at < count; at++) {
        if (list_of(self, entries[at])->count == 0) {
            TW_TRY(tw_save_word(&self->free_lists, *number_in(&self->by_word, entries[at])));
            tw_key_table_remove(&self->by_word, entries[at]);
        }
    }
    return tw_key_table_tidy(&self->by_word, lead);
}
