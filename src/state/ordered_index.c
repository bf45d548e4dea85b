#include "state/ordered_index.h"

enum { FIRST_ITEMS = 2, MAX_ITEMS = 64, STRIDE = 8, SEARCHES_AT_ONCE = 16 };

typedef struct tw_index_node {
    uint16_t count, capacity;
    uint32_t height; /* 0 for a leaf. */
} node;

typedef union {
    int64_t weight;
    node *child;
} item_tail;

static size_t node_bytes(const tw_key_form *form, uint32_t capacity) {
    return sizeof(node) + (capacity * tw_item_bytes(form));
}

static char *key_at(const node *self, const tw_key_form *form, uint32_t place) {
    return (char *)(self + 1) + (place * tw_item_bytes(form));
}

static item_tail *tail_at(const node *self, const tw_key_form *form, uint32_t place) {
    return (item_tail *)key_at(self, form, place + 1) - 1;
}

static node *new_node(tw_index_change *change, uint32_t capacity, uint32_t height) {
    size_t size = node_bytes(change->form, capacity);
    node *fresh = change->spares ? tw_take_spare(change->spares, size) : NULL;
    fresh = fresh ? fresh : tw_arena_alloc(change->arena, size);
    if (fresh) {
        *fresh = (node){.capacity = (uint16_t)capacity, .height = height};
    }
    return fresh;
}

/* How many items have a word at `offset` that is at most `word`. Counting, in strides and then in ones, has no branch
 * to miss, and loads its cache lines side by side. */
TW_INLINE uint32_t count_words_up_to(const node *self, size_t offset, size_t item_bytes, int64_t word) {
    const char *words = (const char *)(self + 1) + offset;
    uint32_t low = self->height > 0;
    for (uint32_t place = low + STRIDE - 1; place < self->count; place += STRIDE) {
        low += STRIDE * (*(const int64_t *)(words + (place * item_bytes)) <= word);
    }
    for (uint32_t place = low, end = TW_MIN(low + STRIDE - 1, self->count); place < end; place++) {
        low += *(const int64_t *)(words + (place * item_bytes)) <= word;
    }
    return low;
}

/* How many items have a key that is at most `key`. An inner node's first key is never read. */
static uint32_t count_up_to(const node *self, const tw_key_form *form, const void *key) {
    uint32_t low = self->height > 0;
    if (form->kind == TW_INT && self->count <= STRIDE) {
        return count_words_up_to(self, 0, 2 * sizeof(int64_t), *(const int64_t *)key);
    }
    /* Keys often come in order. */
    if (self->count > low && tw_key_compare(form, key_at(self, form, self->count - 1U), key) <= 0) {
        return self->count;
    }
    if (form->kind == TW_INT) {
        return count_words_up_to(self, 0, 2 * sizeof(int64_t), *(const int64_t *)key);
    }
    for (uint32_t high = self->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (tw_key_compare(form, key_at(self, form, middle), key) <= 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void put_item(node *self, const tw_key_form *form, uint32_t place, const void *key, item_tail tail) {
    memmove(key_at(self, form, place + 1), key_at(self, form, place), (self->count++ - place) * tw_item_bytes(form));
    memcpy(key_at(self, form, place), key, tw_item_bytes(form) - sizeof tail);
    *tail_at(self, form, place) = tail;
}

static void drop_item(node *self, const tw_key_form *form, uint32_t place) {
    memmove(key_at(self, form, place), key_at(self, form, place + 1), (--self->count - place) * tw_item_bytes(form));
}

static uint32_t next_capacity(const node *self, const tw_index_change *change) {
    size_t wanted = change->expected_count ? self->count + change->expected_count : 0;
    return (uint32_t)TW_MIN(TW_MAX(wanted, (size_t)2 * self->capacity), MAX_ITEMS);
}

static void discard(node *self, tw_index_change *change) {
    size_t size = node_bytes(change->form, self->capacity);
    change->garbage_bytes += change->spares && tw_give_spare(change->spares, self, size) ? 0 : size;
}

/* If `*link` is full it is replaced by a larger node, or split. Then `*sibling` is the new right half. */
static tw_status insert_item(node **link, uint32_t place, const void *key, item_tail tail, tw_index_change *change,
                             node **sibling) {
    const tw_key_form *form = change->form;
    node *self = *link;
    *sibling = NULL;
    if (self->count == self->capacity) {
        node *fresh = new_node(change, next_capacity(self, change), self->height);
        TW_TRY_ALLOC(fresh);
        bool splits = self->capacity == MAX_ITEMS;
        /* Keys that arrive in order leave full nodes behind them. */
        uint32_t split_at = place == MAX_ITEMS ? MAX_ITEMS : MAX_ITEMS / 2;
        uint32_t kept_count = splits ? split_at : 0;
        fresh->count = (uint16_t)(self->count - kept_count);
        memcpy(key_at(fresh, form, 0), key_at(self, form, kept_count), fresh->count * tw_item_bytes(form));
        self->count = (uint16_t)kept_count;
        *(splits ? sibling : link) = fresh;
        if (!splits) {
            discard(self, change);
        }
        if (place >= kept_count) {
            self = fresh;
            place -= kept_count;
        }
    }
    put_item(self, form, place, key, tail);
    /* An inner node's keys borrow their long bytes from the leaves. */
    for (uint32_t view = 0; self->height == 0 && view < form->layout.view_count; view++) {
        TW_TRY(tw_view_keep((tw_view *)key_at(self, form, place) + view, change->arena));
    }
    return TW_OK;
}

static tw_status add_to_leaf(node **link, const void *key, int64_t weight, tw_index_change *change, node **sibling) {
    const tw_key_form *form = change->form;
    uint32_t place = count_up_to(*link, form, key);
    if (place > 0 && tw_key_compare(form, key_at(*link, form, place - 1), key) == 0) {
        int64_t *total = &tail_at(*link, form, place - 1)->weight;
        *total += weight;
        bool is_overdrawn = *total < 0 && !change->is_signed;
        change->took_absent_key |= is_overdrawn;
        if (*total == 0 || is_overdrawn) {
            change->grew_by = -1;
            change->garbage_bytes += tw_item_bytes(form) + tw_record_long_bytes(&form->layout, key);
            drop_item(*link, form, place - 1);
        }
        return TW_OK;
    }
    if (weight < 0 && !change->is_signed) {
        change->took_absent_key = true;
        return TW_OK;
    }
    change->grew_by = 1;
    return insert_item(link, place, key, (item_tail){.weight = weight}, change, sibling);
}

static tw_status add_below(node **link, const void *key, int64_t weight, tw_index_change *change, node **sibling) {
    *sibling = NULL;
    if ((*link)->height == 0) {
        return add_to_leaf(link, key, weight, change, sibling);
    }
    const tw_key_form *form = change->form;
    uint32_t place = count_up_to(*link, form, key) - 1;
    node **child = &tail_at(*link, form, place)->child;
    node *half = NULL;
    TW_TRY(add_below(child, key, weight, change, &half));
    if (half) {
        return insert_item(link, place + 1, key_at(half, form, 0), (item_tail){.child = half}, change, sibling);
    }
    if ((*child)->count == 0) {
        change->garbage_bytes += node_bytes(form, (*child)->capacity);
        drop_item(*link, form, place);
    }
    return TW_OK;
}

tw_status tw_index_add(tw_ordered_index *index, const void *key, int64_t weight, tw_index_change *change) {
    const tw_key_form *form = change->form;
    if (!index->root) {
        index->root = new_node(
            change, change->expected_count ? (uint32_t)TW_MIN(change->expected_count, MAX_ITEMS) : FIRST_ITEMS, 0);
        TW_TRY_ALLOC(index->root);
    }
    node *half = NULL;
    change->grew_by = 0;
    TW_TRY(add_below(&index->root, key, weight, change, &half));
    index->size += (uint64_t)change->grew_by;
    if (half) {
        node *root = new_node(change, MAX_ITEMS, half->height + 1);
        TW_TRY_ALLOC(root);
        put_item(root, form, 0, key_at(index->root, form, 0), (item_tail){.child = index->root});
        put_item(root, form, 1, key_at(half, form, 0), (item_tail){.child = half});
        index->root = root;
    } else if (index->root->count == 0) {
        change->garbage_bytes += node_bytes(form, index->root->capacity);
        index->root = NULL;
    }
    return TW_OK;
}

static const void *extreme_below(const node *self, const tw_key_form *form, bool is_greatest) {
    while (self->height > 0) {
        self = tail_at(self, form, is_greatest ? self->count - 1U : 0)->child;
    }
    return key_at(self, form, is_greatest ? self->count - 1U : 0);
}

const void *tw_index_extreme(const tw_ordered_index *index, const tw_key_form *form, bool is_greatest) {
    return index->root ? extreme_below(index->root, form, is_greatest) : NULL;
}

TW_INLINE uint32_t count_before(const node *self, const tw_key_form *form, int64_t time) {
    return time == INT64_MIN ? self->height > 0
                             : count_words_up_to(self, form->time_offset, tw_item_bytes(form), time - 1);
}

/* The place after the keys up to `key`, or without one after the timed rows before `time`. */
TW_INLINE tw_index_run locate(const tw_ordered_index *index, const tw_key_form *form, const void *key, int64_t time) {
    const node *left = NULL;
    const node *right = NULL;
    const node *self = index->root;
    uint32_t count = 0;
    for (; self; self = tail_at(self, form, count - 1)->child) {
        if (key) {
            count = count_up_to(self, form, key);
        } else {
            count = count_before(self, form, time);
        }
        if (self->height == 0) {
            break;
        }
        left = count > 1 ? tail_at(self, form, count - 2)->child : left;
        right = count < self->count ? tail_at(self, form, count)->child : right;
    }
    if (!self) {
        return (tw_index_run){0};
    }
    tw_index_run run = {count ? key_at(self, form, count - 1) : NULL, key_at(self, form, count), self->count - count};
    if (count == 0 && left) {
        run.before = extreme_below(left, form, true);
    } else if (run.count == 0 && right) {
        run.first = extreme_below(right, form, false);
        run.count = ((const node *)run.first - 1)->count;
    }
    return run;
}

tw_index_run tw_index_after(const tw_ordered_index *index, const tw_key_form *form, const void *key) {
    return locate(index, form, key, 0);
}

tw_index_run tw_index_from_time(const tw_ordered_index *index, const tw_key_form *form, int64_t time) {
    return locate(index, form, NULL, time);
}

/* Asks for the times that a search of the node reads first. Its count is not known until its first line has come. */
TW_INLINE void fetch_strides(const node *self, const tw_key_form *form, uint32_t item_count) {
    __builtin_prefetch(self);
    for (uint32_t place = STRIDE - 1; place < item_count; place += STRIDE) {
        __builtin_prefetch(key_at(self, form, place) + form->time_offset);
    }
}

TW_INLINE void fetch_root(const tw_ordered_index *index, const tw_key_form *form) {
    enum { LINE_BYTES = 64, MAX_LINES = 8 };
    size_t size = index && index->size <= MAX_ITEMS ? node_bytes(form, (uint32_t)index->size) : 1;
    for (size_t offset = 0; index && offset < TW_MIN(size + LINE_BYTES - 1, (size_t)MAX_LINES * LINE_BYTES);
         offset += LINE_BYTES) {
        __builtin_prefetch((const char *)index->root + offset);
    }
}

/* All searches go down a level together. */
static void descend(const node **nodes, const tw_key_form *form, const int64_t *times, uint32_t count) {
    for (bool goes_on = true; goes_on;) {
        goes_on = false;
        for (uint32_t at = 0; at < count; at++) {
            if (nodes[at] && nodes[at]->height > 0) {
                goes_on |= nodes[at]->height > 1;
                nodes[at] = tail_at(nodes[at], form, count_before(nodes[at], form, times[at]) - 1)->child;
                fetch_strides(nodes[at], form, MAX_ITEMS);
            }
        }
    }
}

void tw_index_from_times(const tw_ordered_index *const *indexes, const tw_key_form *form, const int64_t *times,
                         uint32_t count, tw_index_run *runs) {
    const tw_key_form own = *form; /* Stores to the runs cannot change this one. */
    for (uint32_t start = 0; start < count; start += SEARCHES_AT_ONCE) {
        const node *leaves[SEARCHES_AT_ONCE];
        uint32_t length = TW_MIN(count - start, SEARCHES_AT_ONCE);
        for (uint32_t at = 0; at < length; at++) {
            leaves[at] = indexes[start + at] ? indexes[start + at]->root : NULL;
            fetch_root(start + at + length < count ? indexes[start + at + length] : NULL, &own);
        }
        descend(leaves, &own, times + start, length);
        for (uint32_t at = start; at < start + length; at++) {
            const node *leaf = leaves[at - start];
            uint32_t place = leaf ? count_before(leaf, &own, times[at]) : 0;
            if (!leaf) {
                runs[at] = (tw_index_run){0};
                /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only an index gives a leaf. */
            } else if (leaf == indexes[at]->root || (place > 0 && place < leaf->count)) {
                runs[at] = (tw_index_run){place ? key_at(leaf, &own, place - 1) : NULL, key_at(leaf, &own, place),
                                          leaf->count - place};
            } else {
                runs[at] = tw_index_from_time(indexes[at], form, times[at]);
            }
        }
    }
}

static tw_index_run run_before(const node *self, const tw_key_form *form, const void *key) {
    uint32_t count = count_up_to(self, form, key);
    if (self->height == 0) {
        count -= count > 0 && tw_key_compare(form, key_at(self, form, count - 1), key) == 0;
        return (tw_index_run){.first = count ? key_at(self, form, 0) : NULL, .count = count};
    }
    tw_index_run run = run_before(tail_at(self, form, count - 1)->child, form, key);
    return run.count || count < 2 ? run : run_before(tail_at(self, form, count - 2)->child, form, key);
}

tw_index_run tw_index_before(const tw_ordered_index *index, const tw_key_form *form, const void *key) {
    return index->root ? run_before(index->root, form, key) : (tw_index_run){0};
}

const void *tw_index_nearest(const tw_ordered_index *index, const tw_key_form *form, const void *key, bool is_after) {
    if (!is_after) {
        tw_index_run run = tw_index_before(index, form, key);
        return run.count ? run.first + ((run.count - 1) * tw_item_bytes(form)) : NULL;
    }
    tw_index_run run = tw_index_after(index, form, key);
    return run.count ? run.first : NULL;
}

int64_t tw_index_weight(const tw_ordered_index *index, const tw_key_form *form, const void *key) {
    const node *self = index->root;
    while (self && self->height > 0) {
        self = tail_at(self, form, count_up_to(self, form, key) - 1)->child;
    }
    uint32_t count = self ? count_up_to(self, form, key) : 0;
    bool is_there = count > 0 && tw_key_compare(form, key_at(self, form, count - 1), key) == 0;
    return is_there ? tail_at(self, form, count - 1)->weight : 0;
}

static tw_status visit_below(const node *self, const tw_key_form *form, tw_index_visitor *visit, void *context) {
    for (uint32_t place = 0; self && place < self->count; place++) {
        const item_tail *tail = tail_at(self, form, place);
        TW_TRY(self->height > 0 ? visit_below(tail->child, form, visit, context)
                                : visit(context, key_at(self, form, place), tail->weight));
    }
    return TW_OK;
}

tw_status tw_index_each(const tw_ordered_index *index, const tw_key_form *form, tw_index_visitor *visit,
                        void *context) {
    return visit_below(index->root, form, visit, context);
}

/* Drops a node's first `count` items, with all below them. Returns how many bytes become garbage. */
static size_t drop_first(tw_ordered_index *index, node *self, const tw_key_form *form, uint32_t count) {
    size_t size = count == self->count ? node_bytes(form, self->capacity) : 0;
    for (uint32_t place = 0; place < count; place++) {
        node *child = self->height > 0 ? tail_at(self, form, place)->child : NULL;
        size += child ? drop_first(index, child, form, child->count)
                      : tw_record_long_bytes(&form->layout, key_at(self, form, place));
    }
    index->size -= self->height > 0 ? 0 : count;
    self->count = (uint16_t)(self->count - count);
    memmove(key_at(self, form, 0), key_at(self, form, count), (count ? self->count : 0) * tw_item_bytes(form));
    return size;
}

size_t tw_index_clear(tw_ordered_index *index, const tw_key_form *form) {
    size_t size = index->root ? drop_first(index, index->root, form, index->root->count) : 0;
    index->root = NULL;
    return size;
}

static size_t drop_below(tw_ordered_index *index, node *self, const tw_key_form *form, int64_t last_time) {
    uint32_t count = count_words_up_to(self, form->time_offset, tw_item_bytes(form), last_time);
    if (self->height == 0) {
        return drop_first(index, self, form, count);
    }
    node *last = tail_at(self, form, count - 1)->child;
    size_t size = drop_below(index, last, form, last_time);
    size -= last->count ? 0 : node_bytes(form, last->capacity); /* It is counted again below. */
    return size + drop_first(index, self, form, count - (last->count > 0));
}

size_t tw_index_drop_until(tw_ordered_index *index, const tw_key_form *form, int64_t last_time) {
    size_t size = index->root ? drop_below(index, index->root, form, last_time) : 0;
    index->root = index->size ? index->root : NULL;
    return size;
}

/* Saved, an index is its keys in order, each after its weight, and then a zero. */

typedef struct {
    tw_layout layout;
    tw_buffer *out;
} saving;

static tw_status save_item(void *context, const void *key, int64_t weight) {
    const saving *job = context;
    TW_TRY(tw_save_word(job->out, (uint64_t)weight));
    return tw_record_save(&job->layout, key, job->out);
}

tw_status tw_index_save(const tw_ordered_index *index, const tw_key_form *form, tw_buffer *out) {
    TW_TRY(tw_index_each(index, form, save_item, &(saving){form->layout, out}));
    return tw_save_word(out, 0);
}

tw_status tw_index_load(tw_ordered_index *index, tw_saved *saved, tw_index_change *change) {
    for (uint64_t weight; (weight = tw_saved_word(saved)) != 0;) {
        TW_TRY(tw_index_add(index, tw_record_load(&change->form->layout, saved), (int64_t)weight, change));
    }
    return TW_OK;
}
