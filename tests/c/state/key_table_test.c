/* A large partition grows over many commits, while keys come and go. */
#include "state/buckets.h"
#include "state/fixture.h"

enum { KEYS = 110000 };

static tw_status save_nothing(const tw_key_table *table, const tw_entry *entry, tw_buffer *out) {
    (void)table, (void)entry, (void)out;
    return TW_OK;
}

static tw_status load_nothing(tw_key_table *table, tw_entry *entry, tw_saved *saved) {
    (void)table, (void)entry, (void)saved;
    return TW_OK;
}

typedef struct {
    tw_key_table table;
    int64_t keys[KEYS]; /* All of partition 0. */
    bool is_there[KEYS];
} trial;

static void open_trial(fixture *with, trial *self) {
    static const tw_payload_class nothing = {save_nothing, load_nothing};
    tw_cell *cell = TW_ARRAY(&with->arena, tw_cell, 1);
    *cell = (tw_cell){.kind = TW_INT};
    tw_key_table_init(&self->table, tw_layout_make(cell, 1, true), 0, &nothing, NULL, with->memory);
    for (int64_t count = 0, key = 0; count < KEYS; key++) {
        self->keys[count] = key;
        self->is_there[count] = false;
        count += tw_partition_index(tw_key_hash(&self->table.key, (const char *)&self->keys[count])) == 0;
    }
}

static tw_entry *check(const trial *self, size_t at) {
    tw_entry *entry = tw_key_table_find_record(&self->table, (const char *)&self->keys[at]);
    assert_int_equal(entry != NULL, self->is_there[at]);
    return entry;
}

static void toggle(trial *self, size_t at) {
    tw_entry *entry = check(self, at);
    if (entry) {
        tw_key_table_remove(&self->table, entry);
    } else {
        assert_ok(tw_key_table_add_record(&self->table, (const char *)&self->keys[at], &entry));
    }
    self->is_there[at] = !self->is_there[at];
}

/* Returns how often large buckets were replaced within a commit. */
static int fill(fixture *with, size_t keys_per_commit, size_t keys_per_toggle) {
    static trial self;
    open_trial(with, &self);
    int pause_count = 0;
    for (size_t at = 0; at < KEYS; at++) {
        size_t mask = self.table.buckets[0].mask;
        toggle(&self, at);
        if (at % keys_per_toggle == 0) {
            toggle(&self, (((uint64_t)at * 0x9E3779B97F4A7C15) >> 20) % (at + 1));
        }
        pause_count += mask >= 4095 && mask != self.table.buckets[0].mask;
        assert_ok(at % keys_per_commit ? TW_OK : tw_key_table_tidy(&self.table, with->lead));
    }
    for (size_t at = 0; at < KEYS; at++) {
        check(&self, at);
    }
    assert_true(self.table.buckets[0].mask > 4095);
    tw_key_table_free(&self.table);
    return pause_count;
}

static void small_commits_share_the_work_of_growing(void **state) {
    assert_int_equal(fill(*state, 1, KEYS), 0);
    assert_int_equal(fill(*state, 16, 3), 0);
    assert_int_equal(fill(*state, 100, 1), 0);
}

static void a_large_commit_overtakes_growth_that_has_begun(void **state) {
    int pause_count = 0;
    for (size_t keys_per_commit = 700; keys_per_commit < 3000; keys_per_commit += 700) {
        pause_count += fill(*state, keys_per_commit, 3);
    }
    assert_true(pause_count > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(small_commits_share_the_work_of_growing),
        fixture_test(a_large_commit_overtakes_growth_that_has_begun),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
