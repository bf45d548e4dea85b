#include "index/best.h"

#include <math.h>

tw_status tw_best_open(tw_best *self, uint32_t room, tw_arena *arena) {
    *self = (tw_best){TW_ARRAY(arena, tw_hit, room), 0, room, room ? -INFINITY : INFINITY};
    return self->hits ? TW_OK : TW_OUT_OF_MEMORY;
}

static bool is_worse(const tw_hit *left, const tw_hit *right) {
    if (left->score != right->score) {
        return left->score < right->score;
    }
    return left->id.high != right->id.high ? left->id.high > right->id.high : left->id.low > right->id.low;
}

static void replace_top(tw_hit *heap, size_t count, tw_hit hit) {
    size_t place = 0;
    for (size_t child; (child = (2 * place) + 1) < count; place = child) {
        child += child + 1 < count && is_worse(&heap[child + 1], &heap[child]);
        if (!is_worse(&heap[child], &hit)) {
            break;
        }
        heap[place] = heap[child];
    }
    heap[place] = hit;
}

void tw_best_offer(tw_best *self, tw_hit hit) {
    if (self->count < self->room) {
        size_t place = self->count++;
        for (; place > 0 && is_worse(&hit, &self->hits[(place - 1) / 2]); place = (place - 1) / 2) {
            self->hits[place] = self->hits[(place - 1) / 2];
        }
        self->hits[place] = hit;
    } else if (is_worse(&self->hits[0], &hit)) {
        replace_top(self->hits, self->count, hit);
    }
    self->bar = self->count == self->room ? self->hits[0].score : self->bar;
}

void tw_best_sort(tw_best *self) {
    for (size_t count = self->count; count-- > 1;) {
        tw_hit worst = self->hits[0];
        replace_top(self->hits, count, self->hits[count]);
        self->hits[count] = worst;
    }
}
