/* On several ranks a round is two swaps: each tells all of its queries, and then gives each the best rows that it has
 * for theirs. */
#include "ops/search.h"

static tw_status judge_filter(tw_searched_rows *rows, tw_query *query, tw_worker *lead) {
    tw_status status = tw_labels_judge(&rows->labels, query->filter, &query->verdicts, lead);
    if (status != TW_BAD_VALUE) {
        return status;
    }
    lead->error.status = TW_OK;
    query->failure = tw_arena_copy_text(&lead->scratch, lead->error.message);
    return query->failure ? TW_OK : TW_OUT_OF_MEMORY;
}

static tw_status search_own_rows(tw_searched_rows *rows, tw_query *queries, uint32_t count, tw_worker *lead) {
    for (tw_query *query = queries; query < queries + count; query++) {
        TW_TRY(query->filter.data && query->limit ? judge_filter(rows, query, lead) : TW_OK);
        TW_TRY(tw_best_open(&query->best, query->failure ? 0 : TW_MIN(query->limit, rows->slots.live_count),
                            &lead->scratch));
    }
    TW_TRY(count ? rows->finder->class->search(rows->finder, queries, count, lead) : TW_OK);
    for (const tw_query *query = queries; query < queries + count; query++) {
        for (tw_hit *hit = query->best.hits; hit < query->best.hits + query->best.count; hit++) {
            hit->record = tw_searched_record(rows, hit->slot);
        }
    }
    return TW_OK;
}

/* Queries */

static tw_status tell_queries(tw_post *post, const tw_query *queries, uint32_t count, bool has_more, tw_worker *lead) {
    tw_buffer *out = &post->out[post->rank];
    TW_TRY(tw_buffer_append(out, (uint32_t[]){count, has_more}, sizeof(uint64_t)));
    for (const tw_query *query = queries; query < queries + count; query++) {
        TW_TRY(tw_buffer_append(out, (uint32_t[]){query->limit, query->filter.data != NULL}, sizeof(uint64_t)));
        TW_TRY(tw_save_bytes(out, query->item));
        TW_TRY(tw_save_bytes(out, query->filter));
    }
    return tw_post_tell_all(post, lead);
}

/* The next swap would overwrite it. */
static tw_status copy_mail(const tw_post *post, uint32_t rank, tw_arena *arena, tw_saved *out) {
    *out = (tw_saved){tw_arena_copy(arena, post->in[rank].data, post->in[rank].size), post->in[rank].size};
    return out->next ? TW_OK : TW_OUT_OF_MEMORY;
}

/* `ends` is by rank. */
static tw_status hear_queries(const tw_post *post, tw_arena *arena, tw_query **all, uint32_t *ends, bool *has_more) {
    uint32_t total = 0;
    for (uint32_t rank = 0; rank < post->size; rank++) {
        const uint32_t *head = (const uint32_t *)post->in[rank].data;
        ends[rank] = total += head[0];
        *has_more |= head[1] != 0;
    }
    tw_query *query = *all = TW_ARRAY(arena, tw_query, total);
    TW_TRY_ALLOC(query);
    for (uint32_t rank = 0; rank < post->size; rank++) {
        tw_saved mail;
        TW_TRY(copy_mail(post, rank, arena, &mail));
        for (tw_saved_word(&mail); query < *all + ends[rank]; query++) {
            const uint32_t *head = tw_saved_take(&mail, sizeof(uint64_t));
            *query = (tw_query){.limit = head[0], .item = tw_saved_bytes(&mail)};
            tw_bytes filter = tw_saved_bytes(&mail);
            query->filter = head[1] ? filter : (tw_bytes){0};
        }
    }
    return TW_OK;
}

/* Hits */

static tw_status send_hits(const tw_searched_rows *rows, const tw_query *query, tw_buffer *out) {
    const char *failure = query->failure ? query->failure : "";
    TW_TRY(tw_save_bytes(out, (tw_bytes){failure, strlen(failure) + 1}));
    TW_TRY(tw_save_word(out, query->best.count));
    for (const tw_hit *hit = query->best.hits; hit < query->best.hits + query->best.count; hit++) {
        TW_TRY(tw_buffer_append(out, hit, offsetof(tw_hit, record)));
        TW_TRY(tw_record_save(&rows->by_id.shown, hit->record, out));
    }
    return TW_OK;
}

/* Takes the query's part from each rank's mail. */
static tw_status merge_hits(const tw_searched_rows *rows, tw_saved *mails, uint32_t rank_count, tw_query *query,
                            tw_arena *arena) {
    uint64_t *counts = TW_ARRAY(arena, uint64_t, rank_count);
    TW_TRY_ALLOC(counts);
    uint64_t total = 0;
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        tw_bytes failure = tw_saved_bytes(&mails[rank]);
        query->failure = query->failure || failure.size == 1 ? query->failure : failure.data;
        total += counts[rank] = tw_saved_word(&mails[rank]);
    }
    TW_TRY(tw_best_open(&query->best, (uint32_t)TW_MIN(total, query->limit), arena));
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        for (uint64_t at = 0; at < counts[rank]; at++) {
            tw_hit hit;
            memcpy(&hit, tw_saved_take(&mails[rank], offsetof(tw_hit, record)), offsetof(tw_hit, record));
            hit.record = tw_record_load(&rows->by_id.shown, &mails[rank]);
            tw_best_offer(&query->best, hit);
        }
    }
    return TW_OK;
}

static tw_status search_all_ranks(tw_searched_rows *rows, tw_query *queries, uint32_t count, bool *has_more,
                                  tw_worker *lead) {
    tw_post *post = rows->op->circuit->post;
    uint32_t *ends = TW_ZEROS(&lead->scratch, uint32_t, post->size);
    tw_saved *mails = TW_ARRAY(&lead->scratch, tw_saved, post->size);
    TW_TRY_ALLOC(ends && mails);
    tw_query *all = NULL;
    TW_TRY(tell_queries(post, queries, count, *has_more, lead));
    TW_TRY(hear_queries(post, &lead->scratch, &all, ends, has_more));
    if (ends[post->size - 1] == 0) {
        return TW_OK;
    }
    TW_TRY(search_own_rows(rows, all, ends[post->size - 1], lead));
    for (uint32_t rank = 0, at = 0; rank < post->size; rank++) {
        for (; at < ends[rank]; at++) {
            TW_TRY(send_hits(rows, &all[at], &post->out[rank]));
        }
    }
    TW_TRY(tw_post_swap(post, lead));
    for (uint32_t rank = 0; count && rank < post->size; rank++) {
        TW_TRY(copy_mail(post, rank, &lead->scratch, &mails[rank]));
    }
    for (uint32_t at = 0; at < count; at++) {
        TW_TRY(merge_hits(rows, mails, post->size, &queries[at], &lead->scratch));
    }
    return TW_OK;
}

tw_status tw_search_round(tw_searched_rows *rows, tw_query *queries, uint32_t count, bool *has_more, tw_worker *lead) {
    TW_TRY(rows->op->circuit->post ? search_all_ranks(rows, queries, count, has_more, lead)
                                   : search_own_rows(rows, queries, count, lead));
    for (uint32_t at = 0; at < count; at++) {
        tw_best_sort(&queries[at].best);
    }
    return TW_OK;
}
