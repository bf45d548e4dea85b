#include "value/type.h"

/* A type's parts are counted each time that they appear, so doubling one again and again meets this soon. */
enum { MAX_TYPE_PARTS = 1000000 };

tw_type tw_type_with_none(tw_type type, bool holds_none) {
    type.is_optional = holds_none && type.kind != TW_NONE && type.kind != TW_ANY;
    return type;
}

static tw_type with_items(tw_kind kind, const tw_type *items, uint32_t count, tw_arena *arena) {
    tw_type type = {.kind = kind, .item_count = count, .items = TW_COPY(arena, tw_type, items, count)};
    bool is_made = type.items;
    for (uint32_t index = 0; index < count; index++) {
        is_made &= items[index].kind != TW_ERROR;
    }
    return is_made ? type : tw_type_of(TW_ERROR);
}

tw_type tw_tuple_of(const tw_type *items, uint32_t count, tw_arena *arena) {
    return with_items(TW_TUPLE, items, count, arena);
}

tw_type tw_list_of(tw_type item, tw_arena *arena) {
    tw_type list = tw_tuple_of(&item, 1, arena);
    list.is_list = true;
    return list;
}

static tw_status keep_part(tw_type *type, uint32_t depth, uint32_t *part_count, tw_arena *arena) {
    TW_TRY_ALLOC(type->kind != TW_ERROR);
    TW_TRY(type->kind <= TW_ANY_ARRAY && !(type->is_list && type->item_count != 1) ? TW_OK : TW_BAD_TYPE);
    TW_TRY(depth <= TW_MAX_NESTING && ++*part_count <= MAX_TYPE_PARTS ? TW_OK : TW_OVER_LIMIT);
    *type = tw_type_with_none(*type, type->is_optional);
    if (!type->items) {
        return type->item_count == 0 ? TW_OK : TW_BAD_TYPE;
    }
    tw_type *items = TW_COPY(arena, tw_type, type->items, type->item_count);
    TW_TRY_ALLOC(items);
    type->items = items;
    for (uint32_t index = 0; index < type->item_count; index++) {
        TW_TRY(keep_part(&items[index], depth + 1, part_count, arena));
    }
    return TW_OK;
}

tw_status tw_type_keep(tw_type *type, tw_arena *arena, tw_error *err) {
    uint32_t part_count = 0;
    tw_status status = keep_part(type, 0, &part_count, arena);
    if (status == TW_OVER_LIMIT) {
        return tw_fail(err, status, "a type may nest %d deep and have %d parts", TW_MAX_NESTING, MAX_TYPE_PARTS);
    }
    if (status == TW_BAD_TYPE) {
        return tw_fail(err, status, "a tw_type has a kind or items that no type can have");
    }
    return status == TW_OK ? TW_OK : tw_error_complete(err, status);
}

/* Whether `holds` for the items at each position that either tuple type tells apart. */
static bool all_items(tw_type left, tw_type right, bool (*holds)(tw_type, tw_type)) {
    uint32_t count = tw_paired_item_count(left, right);
    for (uint32_t index = 0; index < count; index++) {
        if (!holds(tw_item_type(left, index), tw_item_type(right, index))) {
            return false;
        }
    }
    return true;
}

static bool have_one_shape(tw_type left, tw_type right) {
    if (left.kind == TW_TUPLE && (tw_is_list(left) || tw_is_list(right))) {
        return tw_is_list(left) == tw_is_list(right);
    }
    return !left.items == !right.items && left.item_count == right.item_count;
}

bool tw_type_equal(tw_type left, tw_type right) {
    return left.kind == right.kind && tw_holds_none(left) == tw_holds_none(right) &&
           left.is_future == right.is_future && left.rank == right.rank && have_one_shape(left, right) &&
           ((!left.items && !right.items) || all_items(left, right, tw_type_equal));
}

bool tw_type_accepts(tw_type type, tw_kind kind) {
    if (kind == TW_NONE) {
        return tw_holds_none(type);
    }
    if (kind == TW_PENDING) {
        return type.is_future;
    }
    return kind == type.kind || kind == TW_ERROR || type.kind == TW_ANY || (kind == TW_INT && type.kind == TW_FLOAT) ||
           (kind == TW_INT_ARRAY && type.kind == TW_FLOAT_ARRAY) || (tw_is_array(kind) && type.kind == TW_ANY_ARRAY);
}

/* An int and the float that equals it make different ids. */
static bool keys_match(tw_type left, tw_type right) {
    return left.kind == right.kind || left.kind == TW_NONE || right.kind == TW_NONE || left.kind == TW_ANY ||
           right.kind == TW_ANY || (tw_is_array(left.kind) && tw_is_array(right.kind));
}

bool tw_pointers_match(tw_type left, tw_type right) {
    return left.kind != TW_POINTER || !left.items || !right.items ||
           (left.item_count == right.item_count && all_items(left, right, keys_match));
}

bool tw_type_widens(tw_type from, tw_type to) {
    if (!tw_type_accepts(to, from.kind) || (tw_holds_none(from) && !tw_holds_none(to)) ||
        (from.is_future && !to.is_future)) {
        return false;
    }
    if (from.kind == TW_NONE || to.kind == TW_ANY || (to.kind == TW_TUPLE && !to.items)) {
        return true;
    }
    if (to.kind == TW_TUPLE) {
        return (tw_is_list(to) || have_one_shape(from, to)) && all_items(from, to, tw_type_widens);
    }
    return to.kind == TW_POINTER ? tw_pointers_match(from, to) : to.rank == 0 || to.rank == from.rank;
}

bool tw_type_may_hold(tw_type type, tw_kind kind) {
    bool may_hold = type.kind == kind || type.kind == TW_ANY;
    for (uint32_t index = 0; type.kind == TW_TUPLE && index < tw_paired_item_count(type, type); index++) {
        may_hold |= tw_type_may_hold(tw_item_type(type, index), kind);
    }
    return may_hold;
}

/* Items carry their own kinds, so only a number that must become a float changes. */
static bool item_stays(tw_type from, tw_type to) {
    return from.kind == TW_NONE || tw_is_tagged(to.kind) || tw_type_stored_alike(from, to);
}

bool tw_type_stored_alike(tw_type from, tw_type to) {
    return from.kind == to.kind && (from.kind != TW_TUPLE || !to.items || all_items(from, to, item_stays));
}

/* Tuples of different lengths meet in a list. */
static bool common_tuple(tw_type left, tw_type right, tw_arena *arena, tw_type *out) {
    if (!tw_is_list(left) && have_one_shape(left, right)) {
        tw_type *items = TW_ARRAY(arena, tw_type, left.item_count);
        for (uint32_t index = 0; items && index < left.item_count; index++) {
            if (!tw_type_common(left.items[index], right.items[index], arena, &items[index])) {
                return false;
            }
        }
        *out = items ? tw_tuple_of(items, left.item_count, arena) : tw_type_of(TW_ERROR);
        return true;
    }
    const tw_type sides[] = {left, right};
    tw_type item = tw_item_type(tw_paired_item_count(left, left) ? left : right, 0);
    for (size_t side = 0; side < TW_COUNT_OF(sides); side++) {
        for (uint32_t index = 0; index < tw_paired_item_count(sides[side], sides[side]); index++) {
            if (!tw_type_common(item, tw_item_type(sides[side], index), arena, &item)) {
                return false;
            }
        }
    }
    *out = tw_list_of(item, arena);
    return true;
}

static bool common_values(tw_type left, tw_type right, tw_arena *arena, tw_type *out) {
    if (left.kind == TW_ERROR || right.kind == TW_ERROR) {
        *out = tw_type_of(TW_ERROR); /* Memory ran out earlier, which must not pass for a mismatch. */
        return true;
    }
    if (left.kind == TW_TUPLE && right.kind == TW_TUPLE) {
        return common_tuple(left, right, arena, out);
    }
    if (left.kind == TW_POINTER && right.kind == TW_POINTER) {
        *out = have_one_shape(left, right) && all_items(left, right, tw_type_equal) ? left : tw_type_of(TW_POINTER);
        return tw_pointers_match(left, right);
    }
    bool left_fits = left.kind == TW_NONE || tw_type_accepts(right, left.kind);
    *out = left_fits ? right : left;
    if (tw_is_array(left.kind) && tw_is_array(right.kind) && left.rank != right.rank) {
        out->rank = 0;
    }
    return left_fits || right.kind == TW_NONE || tw_type_accepts(left, right.kind);
}

bool tw_type_common(tw_type left, tw_type right, tw_arena *arena, tw_type *out) {
    bool exists = common_values(left, right, arena, out);
    *out = tw_type_with_none(*out, tw_holds_none(left) || tw_holds_none(right));
    out->is_future = left.is_future || right.is_future;
    return exists;
}

tw_type tw_common_item_type(tw_type sequence, tw_arena *arena) {
    if (sequence.rank > 1) {
        return (tw_type){.kind = sequence.kind, .rank = (uint8_t)(sequence.rank - 1)};
    }
    if (sequence.rank == 1 && sequence.kind != TW_ANY_ARRAY) {
        return tw_type_of(sequence.kind == TW_INT_ARRAY ? TW_INT : TW_FLOAT);
    }
    tw_type item = tw_item_type(sequence, 0);
    for (uint32_t index = 1; index < sequence.item_count; index++) {
        if (!tw_type_common(item, sequence.items[index], arena, &item)) {
            return tw_type_of(TW_ANY);
        }
    }
    return item;
}
