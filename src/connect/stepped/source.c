/* Checks steps against the stored rows, and applies them. The journal holds each step as it was given, so applying it
 * again restores the stored rows too. */
#include <inttypes.h>

#include "connect/stepped/stepped.h"
#include "state/saved_chunk.h"
#include "value/id.h"

static bool stores_rows(const tw_stepped *self) { return self->is_keyed || !self->is_append_only; }

static tw_equal_rows equal_rows_of(const tw_stepped *self, const tw_entry *entry) {
    return entry->flags & TW_GROUP_IS_SHOWN ? *(const tw_equal_rows *)tw_group_shown(&self->rows, entry)
                                            : (tw_equal_rows){0};
}

static int64_t stored_count(const tw_stepped *self, const tw_entry *entry) {
    if (self->is_keyed) {
        return (entry->flags & TW_GROUP_IS_SHOWN) != 0;
    }
    tw_equal_rows equal = equal_rows_of(self, entry);
    return equal.next - equal.oldest;
}

static tw_status find_entries(tw_stepped *self, tw_sign sign, const tw_chunk *chunk, tw_arena *scratch,
                              tw_entry ***entries) {
    tw_keys keys;
    *entries = TW_ARRAY(scratch, tw_entry *, chunk->row_count);
    TW_TRY_ALLOC(*entries);
    TW_TRY(tw_keys_of(&self->keys[sign], chunk, scratch, &keys));
    TW_TRY(tw_key_table_add(&self->rows.keys, &keys, *entries));
    return tw_touch_entries(&self->rows.keys, *entries, chunk->row_count, NULL);
}

static tw_status drop_absent(void *context, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    (void)worker;
    tw_stepped *self = context;
    for (uint32_t at = 0; at < count; at++) {
        entries[at]->flags &= TW_GROUP_IS_SHOWN;
        if (stored_count(self, entries[at]) == 0) {
            tw_key_table_remove(&self->rows.keys, entries[at]);
        }
    }
    return TW_OK;
}

static tw_status tidy(tw_stepped *self, tw_worker *lead) {
    TW_TRY(tw_key_table_each_touched(&self->rows.keys, drop_absent, self, lead));
    return tw_key_table_tidy(&self->rows.keys, lead);
}

/* Checking. An entry's free flags count how often the step has named it. */

static tw_status check_batch(tw_stepped *self, tw_sign sign, const tw_batch *batch, tw_worker *lead) {
    for (size_t index = 0; index < tw_batch_chunk_count(batch); index++) {
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        const tw_chunk *chunk = tw_batch_chunk(batch, index);
        tw_entry **entries = NULL;
        TW_TRY(find_entries(self, sign, chunk, &lead->scratch, &entries));
        for (uint32_t row = 0; row < chunk->row_count; row++) {
            int64_t named_count = (entries[row]->flags += TW_GROUP_FREE_FLAG) / TW_GROUP_FREE_FLAG;
            int64_t stored = stored_count(self, entries[row]);
            uint64_t number = tw_batch_chunk_start(batch, index) + row + 1;
            if (sign == TW_RETRACTIONS && named_count > stored) {
                return tw_fail(&lead->error, TW_BAD_KEY, "row %" PRIu64 " of those to delete is not in the input",
                               number);
            }
            if (sign == TW_INSERTIONS && named_count + stored > 1) {
                return tw_fail(&lead->error, TW_BAD_KEY,
                               "row %" PRIu64 " of those to insert repeats a key, but the input is append-only",
                               number);
            }
        }
        tw_arena_rewind(&lead->scratch, mark);
    }
    return TW_OK;
}

tw_status tw_step_rows_check(const tw_step_rows *rows, tw_worker *lead) {
    tw_stepped *self = rows->input;
    tw_sign sign = self->is_append_only ? TW_INSERTIONS : TW_RETRACTIONS;
    if (!stores_rows(self) || rows->batches[sign].row_count == 0) {
        return TW_OK;
    }
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    tw_status status = check_batch(self, sign, &rows->batches[sign], lead);
    tw_arena_rewind(&lead->scratch, mark);
    TW_TRY(tidy(self, lead));
    if (status == TW_BAD_KEY) {
        tw_error_set_origin(&lead->error, self->source.origin);
    }
    return status;
}

/* Applying */

typedef struct {
    tw_stepped *self;
    tw_receiver out;
    tw_worker *lead;
} applying;

/* `entry` may be NULL. */
static tw_status make_id(tw_stepped *self, const tw_entry *entry, uint64_t number, tw_id *id) {
    if (!self->makes_ids) {
        return TW_OK;
    }
    self->id_bytes.size = 0;
    TW_TRY(entry ? tw_record_save(&self->rows.keys.key, tw_entry_key(entry), &self->id_bytes) : TW_OK);
    TW_TRY(tw_save_word(&self->id_bytes, number));
    *id = tw_id_hash(self->id_bytes.data, self->id_bytes.size);
    return TW_OK;
}

static tw_status emit(const applying *job, tw_sign sign, const tw_chunk *rows, const tw_id *ids) {
    tw_column *columns = TW_COPY(&job->lead->scratch, tw_column, rows->columns, rows->column_count);
    TW_TRY_ALLOC(columns);
    columns[TW_ID] = (tw_column){TW_POINTER, job->self->makes_ids ? ids : NULL, NULL};
    tw_column weights = {0};
    TW_TRY(sign == TW_RETRACTIONS ? tw_column_repeat(TW_INT, &(tw_value){.kind = TW_INT, .as_int = -1}, rows->row_count,
                                                     &job->lead->scratch, &weights)
                                  : TW_OK);
    tw_chunk chunk = {rows->row_count, rows->column_count, columns, weights.values};
    return job->out.receive(job->out.context, &chunk, job->lead);
}

static tw_status apply_by_key(const applying *job, tw_sign sign, const tw_chunk *chunk, tw_entry **entries,
                              tw_id *ids) {
    tw_stepped *self = job->self;
    tw_arena *scratch = &job->lead->scratch;
    const tw_layout *shown = &self->rows.shown;
    const char *records = NULL;
    TW_TRY(sign == TW_INSERTIONS ? tw_pack(shown, chunk, scratch, &records) : TW_OK);
    void **former = TW_ARRAY(scratch, void *, chunk->row_count);
    tw_id *former_ids = TW_ARRAY(scratch, tw_id, chunk->row_count);
    tw_column *columns = TW_ZEROS(scratch, tw_column, shown->cell_count + 1);
    TW_TRY_ALLOC(former && former_ids && columns);
    tw_chunk replaced = {0, shown->cell_count + 1, columns, NULL};
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        TW_TRY(make_id(self, entries[row], 0, &ids[row]));
        if (entries[row]->flags & TW_GROUP_IS_SHOWN) {
            former_ids[replaced.row_count] = ids[row];
            former[replaced.row_count] =
                tw_arena_copy(scratch, tw_group_shown(&self->rows, entries[row]), shown->width);
            TW_TRY_ALLOC(former[replaced.row_count++]);
        }
        TW_TRY(tw_group_show(&self->rows, entries[row], records ? records + ((size_t)row * shown->width) : NULL));
    }
    if (replaced.row_count) {
        TW_TRY(tw_unpack_all(shown, former, 0, replaced.row_count, scratch, columns));
        TW_TRY(emit(job, TW_RETRACTIONS, &replaced, former_ids));
    }
    return sign == TW_INSERTIONS ? emit(job, sign, chunk, ids) : TW_OK;
}

static tw_status apply_chunk(const applying *job, tw_sign sign, const tw_chunk *chunk) {
    tw_stepped *self = job->self;
    tw_entry **entries = NULL;
    tw_id *ids = TW_ARRAY(&job->lead->scratch, tw_id, chunk->row_count);
    TW_TRY_ALLOC(ids);
    TW_TRY(stores_rows(self) ? find_entries(self, sign, chunk, &job->lead->scratch, &entries) : TW_OK);
    if (entries && self->is_keyed) {
        return apply_by_key(job, sign, chunk, entries, ids);
    }
    for (uint32_t row = 0; !entries && row < chunk->row_count; row++) {
        TW_TRY(make_id(self, NULL, ++self->row_count, &ids[row]));
    }
    for (uint32_t row = 0; entries && row < chunk->row_count; row++) {
        tw_equal_rows equal = equal_rows_of(self, entries[row]);
        TW_TRY(make_id(self, entries[row], sign == TW_INSERTIONS ? equal.next++ : equal.oldest++, &ids[row]));
        TW_TRY(tw_group_show(&self->rows, entries[row], (const char *)&equal));
    }
    return emit(job, sign, chunk, ids);
}

static tw_status read_step(tw_source *source, tw_receiver out, tw_worker *lead) {
    tw_stepped *self = (tw_stepped *)source;
    const tw_step_rows *rows = self->pending;
    self->pending = NULL;
    for (tw_sign sign = TW_RETRACTIONS; sign <= TW_INSERTIONS; sign++) {
        for (size_t index = 0; index < tw_batch_chunk_count(&rows->batches[sign]); index++) {
            tw_arena_mark mark = tw_arena_here(&lead->scratch);
            const tw_chunk *chunk = tw_batch_chunk(&rows->batches[sign], index);
            if (source->note) {
                TW_TRY(tw_save_word(source->note, sign));
                TW_TRY(tw_chunk_save(chunk, source->note));
            }
            TW_TRY(apply_chunk(&(applying){self, out, lead}, sign, chunk));
            tw_arena_rewind(&lead->scratch, mark);
        }
    }
    return stores_rows(self) ? tidy(self, lead) : TW_OK;
}

/* Persistence */

static tw_status replay(tw_source *source, tw_saved note, tw_receiver out, tw_worker *lead) {
    tw_stepped *self = (tw_stepped *)source;
    while (note.size > 0) {
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        tw_sign sign = (tw_sign)tw_saved_word(&note);
        tw_chunk chunk;
        TW_TRY(tw_chunk_load(&note, &lead->scratch, &chunk));
        self->row_count += out.receive ? 0 : chunk.row_count;
        TW_TRY(out.receive ? apply_chunk(&(applying){self, out, lead}, sign, &chunk) : TW_OK);
        tw_arena_rewind(&lead->scratch, mark);
    }
    return tidy(self, lead);
}

static tw_status sign_input(tw_source *source, tw_buffer *out) {
    const tw_stepped *self = (tw_stepped *)source;
    TW_TRY(tw_save_word(out, self->is_keyed | (self->is_append_only << 1U)));
    for (uint32_t index = 0; index < self->keys[TW_INSERTIONS].cell_count; index++) {
        TW_TRY(tw_save_word(out, self->keys[TW_INSERTIONS].cells[index].column));
    }
    return TW_OK;
}

static tw_status save(tw_source *source, tw_buffer *out, tw_error *err) {
    (void)err;
    return tw_save_word(out, ((tw_stepped *)source)->row_count);
}

static tw_status load(tw_source *source, tw_saved position, tw_error *err) {
    (void)err;
    ((tw_stepped *)source)->row_count = tw_saved_word(&position);
    return TW_OK;
}

/* The source */

static tw_status describe(tw_source *source, tw_source_facts *facts, tw_error *err) {
    (void)err;
    const tw_stepped *self = (tw_stepped *)source;
    *facts = (tw_source_facts){.is_append_only = self->is_append_only,
                               .may_cancel = self->is_keyed && !self->is_append_only,
                               .has_unique_ids = true,
                               .is_stepped = true};
    return TW_OK;
}

static tw_status open_source(tw_source *source, tw_host *host, const bool *is_observed, tw_error *err) {
    (void)err;
    tw_stepped *self = (tw_stepped *)source;
    self->host = host;
    self->makes_ids = is_observed[TW_ID];
    self->shapes[0].chunk_rows = self->shapes[1].chunk_rows = tw_workers_chunk_rows(host->workers);
    return TW_OK;
}

static tw_status poll_source(tw_source *source, bool was_signalled, tw_offer *offer, tw_error *err) {
    (void)was_signalled, (void)err;
    const tw_stepped *self = (tw_stepped *)source;
    offer->has_unit = offer->is_explicit = self->pending != NULL;
    offer->may_retract =
        self->pending && !self->is_append_only && (self->is_keyed || self->pending->batches[TW_RETRACTIONS].row_count);
    return TW_OK;
}

static void close_source(tw_source *source) {
    tw_stepped *self = (tw_stepped *)source;
    self->host = NULL;
    tw_group_table_free(&self->rows);
    tw_buffer_free(&self->id_bytes);
}

/* `fields` lists those that it lays out, counted from 0. NULL means the first `count`. */
static tw_status lay_out(const tw_field *columns, const uint32_t *fields, uint32_t count, bool is_canonical,
                         tw_arena *arena, tw_layout *out) {
    tw_cell *cells = TW_ARRAY(arena, tw_cell, count);
    TW_TRY_ALLOC(cells);
    for (uint32_t index = 0; index < count; index++) {
        uint32_t column = 1 + (fields ? fields[index] : index);
        tw_type type = columns[column].type;
        cells[index] = (tw_cell){.column = column, .kind = type.kind, .can_be_marked = tw_holds_none(type)};
    }
    *out = tw_layout_make(cells, count, is_canonical);
    return TW_OK;
}

static tw_status take_key(tw_stepped *self, const tw_stepped_options *options, tw_arena *arena, tw_error *err) {
    const tw_field *columns = self->shapes[TW_INSERTIONS].fields;
    uint32_t count = options->key_count;
    tw_field *key_columns = TW_ARRAY(arena, tw_field, count + 1);
    TW_TRY_ALLOC(key_columns);
    key_columns[TW_ID] = columns[TW_ID];
    for (uint32_t index = 0; index < count; index++) {
        if (options->key[index] >= options->field_count || count > options->field_count) {
            return tw_fail(err, TW_BAD_KEY, "the key must be made of the input's %u fields", options->field_count);
        }
        key_columns[index + 1] = columns[options->key[index] + 1];
    }
    self->shapes[TW_RETRACTIONS] = (tw_batch_shape){key_columns, count + 1, {self->shapes[0].kept.at, count}, 0};
    TW_TRY(lay_out(key_columns, NULL, count, true, arena, &self->keys[TW_RETRACTIONS]));
    return lay_out(columns, options->key, count, true, arena, &self->keys[TW_INSERTIONS]);
}

tw_status tw_stepped_create(const tw_stepped_options *options, const tw_field *columns, tw_arena *arena,
                            tw_stepped **out, tw_error *err) {
    static const tw_source_keeping keeping = {.sign = sign_input, .save = save, .load = load, .replay = replay};
    static const tw_source_class class = {.describe = describe,
                                          .open = open_source,
                                          .poll = poll_source,
                                          .read = read_step,
                                          .close = close_source,
                                          .keeping = &keeping};
    uint32_t count = options->field_count;
    tw_stepped *self = *out = TW_ZEROS(arena, tw_stepped, 1);
    uint32_t *fields = TW_ARRAY(arena, uint32_t, count);
    TW_TRY_ALLOC(self && fields);
    for (uint32_t index = 0; index < count; index++) {
        fields[index] = index + 1;
    }
    self->source = (tw_source){.class = &class, .kept = &self->rows.keys, .descriptor = -1};
    self->is_keyed = options->key_count > 0;
    self->is_append_only = options->is_append_only;
    self->id_bytes = tw_buffer_make(arena->memory);
    self->shapes[0] = self->shapes[1] = (tw_batch_shape){columns, count + 1, {fields, count}, 0};
    tw_layout row;
    TW_TRY(lay_out(columns, NULL, count, false, arena, &row));
    self->keys[0] = self->keys[1] = row;
    TW_TRY(self->is_keyed ? take_key(self, options, arena, err) : TW_OK);
    tw_layout shown = self->is_keyed ? row : (tw_layout){.width = sizeof(tw_equal_rows)};
    return tw_group_table_init(&self->rows, self->keys[TW_INSERTIONS], NULL, 0, shown, 0, arena);
}
