/* From a chunk of queries to a chunk of answers. */
#include "index/vector.h"
#include "ops/search.h"
#include "value/tuple.h"

/* The failure of a query that holds an Error, which has been reported. */
static const char FOLLOWS_FROM_ERROR[] = "";

tw_status tw_search_read_query(const tw_node *node, const tw_chunk *chunk, uint32_t row, tw_arena *arena,
                               tw_query *out) {
    const tw_planned_search *planned = node->search;
    const tw_value none = {.kind = TW_NONE};
    tw_value item = tw_value_at(&chunk->columns[planned->query], row);
    tw_value count = tw_value_at(&chunk->columns[planned->count], row);
    tw_value filter = planned->sieve.sift ? tw_value_at(&chunk->columns[planned->filter], row) : none;
    *out = (tw_query){.filter = filter.kind == TW_STR ? filter.as_bytes : (tw_bytes){0}};
    if (item.kind == TW_ERROR || count.kind == TW_ERROR || filter.kind == TW_ERROR) {
        out->failure = FOLLOWS_FROM_ERROR;
    } else if (count.kind != TW_INT || count.as_int < 0) {
        out->failure = "the number of matches must be 0 or more";
    } else if (item.kind != TW_NONE && !tw_measures_vectors(planned->measure)) {
        out->item = item.as_bytes;
    } else if (item.kind != TW_NONE) {
        tw_error cause;
        tw_error whole;
        tw_status status = tw_pack_vector(&item, planned->dimensions, true, arena, &out->item, &cause);
        TW_TRY(status == TW_BAD_VALUE ? TW_OK : status);
        if (status != TW_OK) {
            tw_fail(&whole, status, "the query's vector %s", cause.message);
            out->failure = tw_arena_copy_text(arena, whole.message);
            TW_TRY_ALLOC(out->failure);
        }
    }
    out->limit = out->failure || item.kind == TW_NONE ? 0 : (uint32_t)TW_MIN(count.as_int, UINT32_MAX);
    return TW_OK;
}

/* With no `cell`, of the scores. It is an Error if any item is. */
static tw_status make_list(const tw_best *best, const tw_cell *cell, tw_arena *arena, tw_value *out) {
    tw_value *items = TW_ARRAY(arena, tw_value, best->count);
    TW_TRY_ALLOC(items);
    for (uint32_t at = 0; at < best->count; at++) {
        items[at] = (tw_value){.kind = TW_FLOAT, .as_float = best->hits[at].score};
        if (cell) {
            tw_column one;
            TW_TRY(tw_unpack(cell, (void *const *)&best->hits[at].record, 0, 1, arena, &one));
            items[at] = tw_value_at(&one, 0);
        }
        if (items[at].kind == TW_ERROR) {
            *out = items[at];
            return TW_OK;
        }
    }
    return tw_tuple_make(items, best->count, arena, out);
}

static tw_status make_lists(const tw_query *queries, uint32_t count, const tw_cell *cell, tw_arena *arena,
                            tw_column *out) {
    tw_writer writer;
    TW_TRY(tw_writer_open(&writer, TW_TUPLE, count, arena));
    for (uint32_t row = 0; row < count; row++) {
        tw_value list = {.kind = TW_ERROR};
        TW_TRY(queries[row].failure ? TW_OK : make_list(&queries[row].best, cell, arena, &list));
        TW_TRY(list.kind == TW_ERROR ? tw_writer_mark(&writer, row, TW_MARK_ERROR)
                                     : tw_writer_borrow(&writer, row, &list));
    }
    *out = tw_writer_column(&writer);
    return TW_OK;
}

tw_status tw_search_answer(tw_searched_rows *rows, const tw_chunk *asked, tw_worker *lead, tw_chunk *out) {
    tw_arena *scratch = &lead->scratch;
    const tw_node *node = rows->op->node;
    uint32_t count = asked->row_count;
    tw_query *queries = TW_ARRAY(scratch, tw_query, count);
    tw_column *columns = TW_ZEROS(scratch, tw_column, node->column_count);
    TW_TRY_ALLOC(queries && columns);
    for (uint32_t row = 0; row < count; row++) {
        TW_TRY(tw_search_read_query(node, asked, row, scratch, &queries[row]));
    }
    TW_TRY(tw_search_round(rows, queries, count, &(bool){true}, lead));
    const tw_node *input = node->inputs[TW_SOUGHT];
    tw_scene scene = {input->columns, node->is_observed, input->column_count, false, node->facts.follows_log};
    for (uint32_t row = 0; row < count; row++) {
        if (queries[row].failure && queries[row].failure != FOLLOWS_FROM_ERROR) {
            tw_error fault;
            tw_fail(&fault, TW_BAD_VALUE, "%s", queries[row].failure);
            tw_error_set_origin(&fault, node->origin);
            TW_TRY(tw_report_row(&scene, asked, row, NULL, &fault, lead));
        }
    }
    memcpy(columns, asked->columns, input->column_count * sizeof *columns);
    const tw_layout *listed = &rows->listed;
    for (const tw_cell *cell = listed->cells; cell < listed->cells + listed->cell_count; cell++) {
        TW_TRY(make_lists(queries, count, cell, scratch, &columns[input->column_count + cell->column]));
    }
    *out = (tw_chunk){count, node->column_count, columns, asked->weights};
    return node->is_observed[node->column_count - 1]
               ? make_lists(queries, count, NULL, scratch, &columns[node->column_count - 1])
               : TW_OK;
}
