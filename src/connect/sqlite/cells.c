#include "connect/sqlite/cells.h"

#include "format/decoder.h"
#include "format/spelling.h"
#include "value/utf8.h"

const char *tw_sqlite_type_name(tw_type type) {
    switch (type.kind) {
    case TW_BOOL:
    case TW_INT:
    case TW_DURATION:
        return "INTEGER";
    case TW_FLOAT:
        return "REAL";
    case TW_BYTES:
    case TW_ANY: /* Such a column converts nothing. */
        return "BLOB";
    default:
        return "TEXT";
    }
}

static tw_status spell(tw_value *value, tw_arena *arena) {
    tw_spelt *spelt = TW_ARRAY(arena, tw_spelt, 1);
    TW_TRY_ALLOC(spelt);
    TW_TRY(tw_spelling_of(value->kind)->print(value, TW_FORMAT_CSV, arena, spelt));
    *value = (tw_value){.kind = TW_STR, .as_bytes = spelt->text};
    return TW_OK;
}

tw_status tw_sqlite_to_cell(tw_value *value, tw_arena *arena) {
    switch (value->kind) {
    case TW_NONE:
    case TW_INT:
    case TW_STR:
    case TW_BYTES:
        return TW_OK;
    case TW_BOOL:
        *value = (tw_value){.kind = TW_INT, .as_int = value->as_bool};
        return TW_OK;
    case TW_DURATION:
        value->kind = TW_INT;
        return TW_OK;
    case TW_FLOAT: /* SQLite would make a NaN into NULL. */
        return isnan(value->as_float) ? spell(value, arena) : TW_OK;
    default:
        return spell(value, arena);
    }
}

static tw_status give_if(bool fits, tw_value value, tw_value *out) {
    *out = value;
    return fits ? TW_OK : TW_BAD_VALUE;
}

static tw_status from_text(tw_bytes text, const tw_type *type, tw_arena *arena, tw_value *out) {
    if (type->kind == TW_BYTES || tw_utf8_valid_size(text) != text.size) {
        return TW_BAD_VALUE;
    }
    if (type->kind == TW_STR || type->kind == TW_ANY) {
        return give_if(true, (tw_value){.kind = TW_STR, .as_bytes = text}, out);
    }
    text = tw_utf8_trim(text);
    if (text.size == 0) {
        return TW_BAD_VALUE;
    }
    char *padded = tw_arena_alloc(arena, text.size + TW_DECODE_PADDING);
    TW_TRY_ALLOC(padded);
    text.data = memcpy(padded, text.data, text.size);
    return tw_spelling_of(type->kind)->parse(text, &(tw_parsing){type, TW_FORMAT_CSV, arena}, out);
}

static tw_status from_number(tw_value number, const tw_type *type, tw_arena *arena, tw_value *out) {
    bool is_int = number.kind == TW_INT;
    switch (type->kind) {
    case TW_BOOL:
        return give_if(is_int && (number.as_int == 0 || number.as_int == 1),
                       (tw_value){.kind = TW_BOOL, .as_bool = number.as_int == 1}, out);
    case TW_DURATION:
        return give_if(is_int, (tw_value){.kind = TW_DURATION, .as_int = number.as_int}, out);
    case TW_FLOAT:
        return give_if(true, is_int ? (tw_value){.kind = TW_FLOAT, .as_float = (double)number.as_int} : number, out);
    case TW_JSON: /* A column that is declared as JSON makes numbers of the texts that look like them. */
        TW_TRY(spell(&number, arena));
        return from_text(number.as_bytes, type, arena, out);
    default:
        return give_if(type->kind == number.kind || type->kind == TW_ANY, number, out);
    }
}

static tw_status from_cell(const tw_value *cell, const tw_type *type, tw_arena *arena, tw_value *out) {
    switch (cell->kind) {
    case TW_NONE:
        return give_if(tw_holds_none(*type), *cell, out);
    case TW_STR:
        return from_text(cell->as_bytes, type, arena, out);
    case TW_BYTES:
        return give_if(type->kind == TW_BYTES || type->kind == TW_ANY, *cell, out);
    default:
        return from_number(*cell, type, arena, out);
    }
}

static const char *describe_wanted(const tw_value *cell, tw_kind kind) {
    if (cell->kind == TW_STR && (kind == TW_STR || kind == TW_ANY)) {
        return "valid UTF-8";
    }
    const tw_spelling *spelling = tw_spelling_of(kind);
    return spelling->is_free_text || kind == TW_TUPLE ? NULL : spelling->in_csv;
}

const tw_sql_cells tw_sqlite_cells = {from_cell, describe_wanted};
