#include "state/totals.h"

static tw_status save_total(const tw_key_table *table, const tw_entry *entry, tw_buffer *out) {
    return tw_buffer_append(out, tw_entry_payload(table, entry), sizeof(int64_t));
}

static tw_status load_total(tw_key_table *table, tw_entry *entry, tw_saved *saved) {
    *(int64_t *)tw_entry_payload(table, entry) += (int64_t)tw_saved_word(saved);
    return TW_OK;
}

void tw_totals_init(tw_totals *totals, tw_layout row, uint32_t column_count, tw_memory *memory) {
    static const tw_payload_class payload = {save_total, load_total};
    tw_key_table_init(&totals->rows, row, sizeof(int64_t), &payload, totals, memory);
    totals->column_count = column_count;
}

void tw_totals_free(tw_totals *totals) { tw_key_table_free(&totals->rows); }

void tw_totals_clear(tw_totals *totals) { tw_key_table_clear_touched(&totals->rows); }

static int64_t *total_of(const tw_totals *totals, const tw_entry *entry) {
    return tw_entry_payload(&totals->rows, entry);
}

typedef struct {
    tw_totals *totals;
    const int64_t *weights;
    int64_t sign;
    tw_entry **entries;
} addition;

static tw_status add_rows(void *context, const tw_keys *keys, tw_worker *worker) {
    (void)worker;
    const addition *job = context;
    TW_TRY(tw_key_table_add(&job->totals->rows, keys, job->entries));
    for (uint32_t at = 0; at < keys->count; at++) {
        *total_of(job->totals, job->entries[at]) += job->sign * (job->weights ? job->weights[keys->rows[at]] : 1);
        TW_TRY(tw_key_table_touch(&job->totals->rows, job->entries[at]));
    }
    return TW_OK;
}

tw_status tw_totals_add(tw_totals *totals, const tw_chunk *chunk, tw_weighing weighing, tw_worker *worker) {
    addition job = {totals, weighing == TW_AS_ONE ? NULL : chunk->weights, weighing == TW_NEGATED ? -1 : 1,
                    TW_ARRAY(&worker->scratch, tw_entry *, chunk->row_count)};
    TW_TRY_ALLOC(job.entries);
    tw_keys keys;
    TW_TRY(tw_keys_of(&totals->rows.key, chunk, &worker->scratch, &keys));
    return tw_key_table_exclusively(&totals->rows, &keys, add_rows, &job, worker);
}

typedef struct {
    tw_totals *totals;
    const tw_chunk *chunk;
    int64_t *weights;
    tw_entry **entries;
} claim;

static tw_status claim_rows(void *context, const tw_keys *keys, tw_worker *worker) {
    (void)worker;
    const claim *job = context;
    tw_key_table_find(&job->totals->rows, keys, job->entries);
    for (uint32_t at = 0; at < keys->count; at++) {
        int64_t *total = total_of(job->totals, job->entries[at]);
        int64_t weight = tw_weight_at(job->chunk, keys->rows[at]);
        int64_t left = weight > 0 ? TW_MAX(*total, 0) : TW_MIN(*total, 0);
        job->weights[keys->rows[at]] = weight > 0 ? TW_MIN(weight, left) : TW_MAX(weight, left);
        *total -= job->weights[keys->rows[at]];
    }
    return TW_OK;
}

tw_status tw_totals_claim(tw_totals *totals, const tw_chunk *chunk, int64_t *weights, tw_worker *worker) {
    claim job = {totals, chunk, NULL, TW_ARRAY(&worker->scratch, tw_entry *, chunk->row_count)};
    job.weights = weights;
    TW_TRY_ALLOC(job.entries);
    tw_keys keys;
    TW_TRY(tw_keys_of(&totals->rows.key, chunk, &worker->scratch, &keys));
    return tw_key_table_exclusively(&totals->rows, &keys, claim_rows, &job, worker);
}

bool tw_totals_cancel(const tw_totals *totals) {
    for (tw_partition_set rest = totals->rows.touched; rest; rest &= rest - 1) {
        const tw_buffer *touched = &totals->rows.partitions[__builtin_ctzll(rest)]->touched;
        for (size_t at = 0; at < touched->size / sizeof(tw_entry *); at++) {
            if (*total_of(totals, ((tw_entry **)touched->data)[at]) != 0) {
                return false;
            }
        }
    }
    return true;
}

typedef struct {
    const tw_totals *totals;
    tw_receiver to;
    bool retracts;
} draining;

static tw_status hand_on_one_sign(void *context, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    const draining *job = context;
    void **chosen = TW_ARRAY(&worker->scratch, void *, count);
    int64_t *weights = TW_ARRAY(&worker->scratch, int64_t, count);
    tw_column *columns = TW_ZEROS(&worker->scratch, tw_column, job->totals->column_count);
    TW_TRY_ALLOC(chosen && weights && columns);
    tw_chunk out = {.column_count = job->totals->column_count, .columns = columns};
    for (uint32_t at = 0; at < count; at++) {
        int64_t total = *total_of(job->totals, entries[at]);
        if (job->retracts ? total < 0 : total > 0) {
            chosen[out.row_count] = entries[at];
            weights[out.row_count++] = total;
            out.weights = total != 1 ? weights : out.weights;
        }
    }
    if (out.row_count == 0) {
        return TW_OK;
    }
    TW_TRY(tw_unpack_all(&job->totals->rows.key, chosen, sizeof(tw_entry), out.row_count, &worker->scratch, columns));
    return job->to.receive(job->to.context, &out, worker);
}

tw_status tw_totals_drain(tw_totals *totals, tw_receiver to, tw_worker *lead) {
    TW_TRY(tw_key_table_each_touched(&totals->rows, hand_on_one_sign, &(draining){totals, to, true}, lead));
    TW_TRY(tw_key_table_each_touched(&totals->rows, hand_on_one_sign, &(draining){totals, to, false}, lead));
    tw_totals_clear(totals);
    return TW_OK;
}

static tw_status forget_zeros(void *context, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    (void)worker;
    tw_totals *totals = context;
    for (uint32_t at = 0; at < count; at++) {
        entries[at]->flags = 0;
        if (*total_of(totals, entries[at]) == 0) {
            tw_key_table_remove(&totals->rows, entries[at]);
        }
    }
    return TW_OK;
}

tw_status tw_totals_keep(tw_totals *totals, tw_worker *lead) {
    TW_TRY(tw_key_table_each_touched(&totals->rows, forget_zeros, totals, lead));
    return tw_key_table_tidy(&totals->rows, lead);
}

tw_status tw_totals_each(tw_totals *totals, tw_receiver to, tw_worker *lead) {
    return tw_key_table_each(&totals->rows, hand_on_one_sign, &(draining){totals, to, false}, lead);
}
