#include "column/chunk.h"
#include "state/accumulating.h"

static const tw_accumulator_class *class_of(const tw_accumulator *self) {
    static const tw_accumulator_class *(*const finders[])(const tw_accumulator *self) = {
        [TW_ACCUMULATE_COUNT] = tw_sum_class,       [TW_ACCUMULATE_INT_SUM] = tw_sum_class,
        [TW_ACCUMULATE_FLOAT_SUM] = tw_sum_class,   [TW_ACCUMULATE_ARRAY_SUM] = tw_array_sum_class,
        [TW_ACCUMULATE_LEAST] = tw_extreme_class,   [TW_ACCUMULATE_GREATEST] = tw_extreme_class,
        [TW_ACCUMULATE_ORDER] = tw_index_class,     [TW_ACCUMULATE_SKETCH] = tw_sketch_class,
        [TW_ACCUMULATE_STATE] = tw_index_class,     [TW_ACCUMULATE_MOMENTS] = tw_statistics_class,
        [TW_ACCUMULATE_PILE] = tw_statistics_class, [TW_ACCUMULATE_BOOKMARK] = tw_statistics_class,
        [TW_ACCUMULATE_BAG] = tw_bag_class,
    };
    return finders[self->kind](self);
}

uint32_t tw_accumulator_bytes(const tw_accumulator *self) { return class_of(self)->bytes; }

bool tw_accumulator_can_split(const tw_accumulator *self) { return class_of(self)->can_split; }

tw_status tw_accumulator_read(const tw_accumulator *self, const tw_chunk *chunk, tw_arena *arena,
                              tw_accumulator_input *input) {
    uint8_t *has_error = NULL;
    TW_TRY(tw_chunk_find_errors(chunk, (tw_column_list){self->columns, self->column_count}, arena, &has_error));
    *input = (tw_accumulator_input){.is_skipped = has_error, .weights = chunk->weights};
    if (self->kind == TW_ACCUMULATE_COUNT) {
        return TW_OK;
    }
    const tw_column *column = &chunk->columns[*self->columns];
    input->values = column->values;
    input->is_skipped = self->skips_nones ? column->marks : input->is_skipped;
    return class_of(self)->reads_sort_keys ? tw_sort_keys(self->type, column, chunk->row_count, arena, &input->values)
                                           : TW_OK;
}

tw_status tw_accumulate(const tw_accumulator *self, const tw_accumulator_input *input, const tw_grouped_rows *groups) {
    return class_of(self)->add(self, *input, *groups);
}

tw_status tw_accumulator_save(const tw_accumulator *self, const tw_entry *entry, tw_buffer *out) {
    const tw_accumulator_class *class = class_of(self);
    const void *state = tw_accumulator_in(self, entry);
    return class->save ? class->save(self, state, out) : tw_buffer_append(out, state, class->bytes);
}

tw_status tw_accumulator_load(const tw_accumulator *self, tw_entry *entry, tw_saved *saved, tw_key_table *table) {
    return class_of(self)->load(self, entry, saved, table);
}
