/* Functions that the plan's own builders use, to make reducers and checks out of simpler parts. */
#include "expr/registry.h"
#include "value/id.h"
#include "value/json.h"
#include "value/order_key.h"

enum { PLAIN, LAST_DESCENDS, SCRAMBLES_ID, IGNORES_JSON_KEY_ORDER };

/* `parts` is room for a value of each argument. */
static tw_status rank_row(tw_call *call, uint32_t row, tw_value *parts) {
    /* Pathway's `any` takes the row whose id is least once this is mixed in. */
    const uint64_t salt = 0xDEADBEEFDEADBEEF;
    int variant = call->expr->function->variant;
    uint32_t key_count = call->expr->argument_count - 1;
    size_t room = 0;
    for (uint32_t index = 0; index <= key_count; index++) {
        tw_value *part = &parts[index];
        *part = tw_value_at(&call->arguments[index], row);
        if (variant == SCRAMBLES_ID && index < key_count) {
            part->as_id = (tw_id){part->as_id.low ^ salt, part->as_id.high ^ salt};
        }
        TW_TRY(variant == IGNORES_JSON_KEY_ORDER && index < key_count ? tw_sort_json_keys(part, call->out.arena)
                                                                      : TW_OK);
        room += tw_order_key_room(part);
    }
    char *start = tw_arena_alloc(call->out.arena, room);
    TW_TRY_ALLOC(start);
    char *last_key = start;
    char *end = start;
    for (uint32_t index = 0; index < key_count; index++) {
        last_key = end;
        end = tw_order_key_put(end, &parts[index]);
    }
    for (; variant == LAST_DESCENDS && last_key < end; last_key++) {
        *last_key = (char)~*last_key;
    }
    size_t size = (size_t)(tw_ranked_put_value(end, &parts[key_count]) - start);
    TW_TRY(size <= TW_MAX_VIEW_BYTES ? TW_OK : TW_OVER_LIMIT);
    ((tw_view *)call->out.values)[row] = tw_view_of_padded(start, size);
    tw_arena_shrink(call->out.arena, start, size);
    return TW_OK;
}

/* ranked(keys..., value), as value/order_key.h describes it. */
static tw_status rank(tw_call *call) {
    tw_value *parts = TW_ARRAY(call->out.arena, tw_value, call->expr->argument_count);
    TW_TRY_ALLOC(parts);
    for (uint32_t row = 0; row < call->row_count; row++) {
        TW_TRY(tw_call_skips(call, row) ? TW_OK : rank_row(call, row, parts));
    }
    return TW_OK;
}

static bool ranked_type(const tw_typing *call, tw_type *result) {
    *result = tw_type_of(TW_BYTES);
    return call->count > 0;
}

/* Times are unsigned, so this shifts them to sort in their own order as ints. */
static tw_status commit_time(tw_call *call) {
    for (uint32_t row = 0; row < call->row_count; row++) {
        ((uint64_t *)call->out.values)[row] = call->scope->time + (uint64_t)INT64_MIN;
    }
    return TW_OK;
}

/* key_error(message, id) fails for every row that it is computed for. */
static tw_status key_error(tw_call *call) {
    for (uint32_t row = 0; row < call->row_count; row++) {
        tw_bytes message = tw_view_bytes((const tw_view *)call->arguments[0].values + row);
        char id[TW_ID_TEXT_BYTES];
        tw_id_print(((const tw_id *)call->arguments[1].values)[row], id);
        TW_TRY(tw_call_fail(call, row, TW_BAD_KEY, "%.*s: %.*s", (int)TW_MIN(message.size, TW_MESSAGE_BYTES),
                            message.data, TW_ID_TEXT_BYTES, id));
    }
    return TW_OK;
}

static const tw_function functions[] = {
    {.name = "ranked", .rule = ranked_type, .kernel = rank, .variant = PLAIN, .is_total = true},
    {.name = "ranked_last_descending", .rule = ranked_type, .kernel = rank, .variant = LAST_DESCENDS, .is_total = true},
    {.name = "ranked_by_scrambled_id", .rule = ranked_type, .kernel = rank, .variant = SCRAMBLES_ID, .is_total = true},
    {.name = "ranked_by_equality",
     .rule = ranked_type,
     .kernel = rank,
     .variant = IGNORES_JSON_KEY_ORDER,
     .is_total = true},
    /* A retraction gets a later time than its row did, so this is only for rows whose retractions are ignored. */
    {.name = "commit_time", .result = TW_INT, .kernel = commit_time},
    {.name = "key_error",
     .parameters = {TW_STR, TW_POINTER},
     .parameter_count = 2,
     .result = TW_BOOL,
     .kernel = key_error},
};

TW_FAMILY(tw_ranking_functions, functions)
