#include "connect/postgres/types.h"

#include <string.h>

#define OF(kind) (1U << TW_##kind)

enum { TEXT_OID = 25, FLOAT8_OID = 701 };

/* The kinds that can be written to each form, and read from it. */
static const struct {
    uint32_t written, read;
} KINDS[] = {
    [TW_PG_BOOL] = {OF(BOOL), OF(BOOL)},
    [TW_PG_INT2] = {OF(INT), OF(INT) | OF(FLOAT)},
    [TW_PG_INT4] = {OF(INT), OF(INT) | OF(FLOAT)},
    [TW_PG_INT8] = {OF(INT) | OF(DURATION), OF(INT) | OF(FLOAT) | OF(DURATION)},
    [TW_PG_OID] = {0, OF(INT)},
    [TW_PG_FLOAT4] = {OF(INT) | OF(FLOAT), OF(FLOAT)},
    [TW_PG_FLOAT8] = {OF(INT) | OF(FLOAT), OF(FLOAT)},
    [TW_PG_TEXT] = {OF(STR) | OF(POINTER), OF(STR) | OF(POINTER)},
    [TW_PG_BYTEA] = {OF(BYTES) | OF(OBJECT), OF(BYTES) | OF(OBJECT)},
    [TW_PG_JSON] = {OF(JSON), OF(JSON) | OF(STR)},
    [TW_PG_JSONB] = {OF(JSON), OF(JSON) | OF(STR)},
    [TW_PG_DATE] = {OF(NAIVE_TIME), OF(NAIVE_TIME)},
    [TW_PG_TIME] = {OF(DURATION), OF(DURATION)},
    [TW_PG_TIMESTAMP] = {OF(NAIVE_TIME), OF(NAIVE_TIME)},
    [TW_PG_TIMESTAMPTZ] = {OF(UTC_TIME), OF(UTC_TIME)},
    [TW_PG_INTERVAL] = {OF(DURATION), OF(DURATION)},
    [TW_PG_NUMERIC] = {OF(INT) | OF(FLOAT) | OF(STR), OF(INT) | OF(FLOAT) | OF(STR)},
    [TW_PG_OTHER] = {OF(STR), OF(STR)},
    [TW_PG_VECTOR] = {OF(INT) | OF(FLOAT), OF(FLOAT)},
};

tw_pg_form tw_pg_form_of(uint32_t oid, const char *name) {
    static const struct {
        uint32_t oid;
        tw_pg_form form;
    } built_in[] = {
        {16, TW_PG_BOOL},          {17, TW_PG_BYTEA},      {19, TW_PG_TEXT},           {20, TW_PG_INT8},
        {21, TW_PG_INT2},          {23, TW_PG_INT4},       {TEXT_OID, TW_PG_TEXT},     {26, TW_PG_OID},
        {114, TW_PG_JSON},         {700, TW_PG_FLOAT4},    {FLOAT8_OID, TW_PG_FLOAT8}, {1042, TW_PG_TEXT},
        {1043, TW_PG_TEXT},        {1082, TW_PG_DATE},     {1083, TW_PG_TIME},         {1114, TW_PG_TIMESTAMP},
        {1184, TW_PG_TIMESTAMPTZ}, {1186, TW_PG_INTERVAL}, {1700, TW_PG_NUMERIC},      {3802, TW_PG_JSONB},
    };
    for (size_t index = 0; index < TW_COUNT_OF(built_in); index++) {
        if (built_in[index].oid == oid) {
            return built_in[index].form;
        }
    }
    return strcmp(name, "vector") == 0 || strcmp(name, "halfvec") == 0 ? TW_PG_VECTOR : TW_PG_OTHER;
}

tw_pg_type tw_pg_sent_type(const tw_pg_type *type) {
    if (type->form == TW_PG_VECTOR) {
        return (tw_pg_type){TW_PG_FLOAT8, true, FLOAT8_OID, type->name, "float8[]"};
    }
    const char *text = type->is_array ? "text[]" : "text";
    return tw_pg_is_cast(type) ? (tw_pg_type){type->form, type->is_array, TEXT_OID, type->name, text} : *type;
}

bool tw_pg_takes(tw_pg_form form, tw_kind kind) { return KINDS[form].written & (1U << kind); }

/* The one kind that a type holds at its greatest depth, and that depth. TW_ERROR if it has several. */
static tw_kind element_of(tw_type type, uint32_t *depth) {
    if (type.kind != TW_TUPLE) {
        return tw_is_array(type.kind) && *depth > 0 ? TW_ERROR : type.kind;
    }
    uint32_t start = ++*depth;
    tw_kind kind = element_of(tw_item_type(type, 0), depth);
    for (uint32_t position = 1; !tw_is_list(type) && position < type.item_count; position++) {
        uint32_t own_depth = start;
        kind = element_of(type.items[position], &own_depth) == kind && own_depth == *depth ? kind : TW_ERROR;
    }
    return kind;
}

/* `kinds` is a set from KINDS. */
static bool fits(const tw_pg_type *column, tw_type type, uint32_t kinds) {
    uint32_t depth = 0;
    tw_kind kind = element_of(type, &depth);
    if (tw_is_array(kind)) {
        uint32_t wanted = (kind == TW_FLOAT_ARRAY ? 0 : OF(INT)) | (kind == TW_INT_ARRAY ? 0 : OF(FLOAT));
        return column->is_array && (kinds & wanted);
    }
    return column->is_array == (depth > 0) && (kinds & (1U << kind));
}

bool tw_pg_can_write(const tw_pg_type *column, tw_type type) {
    return type.kind == TW_ANY || type.kind == TW_NONE ||
           fits(column, type, KINDS[column->form].written | OF(ANY) | OF(NONE));
}

bool tw_pg_can_read(const tw_pg_type *column, tw_type type) { return fits(column, type, KINDS[column->form].read); }

const char *tw_pg_type_name(tw_type type) {
#define WITH_ARRAY(name) {name, name "[]"}
    static const char *const names[TW_PENDING + 1][2] = {
        [TW_BOOL] = WITH_ARRAY("BOOLEAN"),
        [TW_INT] = WITH_ARRAY("BIGINT"),
        [TW_FLOAT] = WITH_ARRAY("DOUBLE PRECISION"),
        [TW_POINTER] = WITH_ARRAY("TEXT"),
        [TW_STR] = WITH_ARRAY("TEXT"),
        [TW_INT_ARRAY] = {"BIGINT[]"},
        [TW_FLOAT_ARRAY] = {"DOUBLE PRECISION[]"},
        [TW_ANY_ARRAY] = {"DOUBLE PRECISION[]"},
        [TW_NAIVE_TIME] = WITH_ARRAY("TIMESTAMP"),
        [TW_UTC_TIME] = WITH_ARRAY("TIMESTAMPTZ"),
        [TW_DURATION] = WITH_ARRAY("BIGINT"),
        [TW_BYTES] = WITH_ARRAY("BYTEA"),
        [TW_JSON] = WITH_ARRAY("JSONB"),
        [TW_OBJECT] = WITH_ARRAY("BYTEA"),
    };
    uint32_t depth = 0;
    tw_kind kind = element_of(type, &depth);
    return names[kind][depth > 0];
}
