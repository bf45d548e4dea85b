/* Matches an Arrow type with one of ours. */
#include "column/arrow_reader.h"

#include <stdlib.h>

#define SECOND INT64_C(1000000000)

enum { MAX_DECIMAL_PLACES = 38 };

typedef struct {
    const char *format; /* One that ends in a colon has parameters. */
    const char *name;
    tw_arrow_layout layout;
    tw_kind natural;
    int64_t width, scale;
} known_format;

static const known_format known_formats[] = {
    {"n", "null", TW_ARROW_NULLS, TW_NONE, 0, 1},
    {"b", "bool", TW_ARROW_BITS, TW_BOOL, 0, 1},
    {"c", "int8", TW_ARROW_SIGNED, TW_INT, 1, 1},
    {"s", "int16", TW_ARROW_SIGNED, TW_INT, 2, 1},
    {"i", "int32", TW_ARROW_SIGNED, TW_INT, 4, 1},
    {"l", "int64", TW_ARROW_SIGNED, TW_INT, 8, 1},
    {"C", "uint8", TW_ARROW_UNSIGNED, TW_INT, 1, 1},
    {"S", "uint16", TW_ARROW_UNSIGNED, TW_INT, 2, 1},
    {"I", "uint32", TW_ARROW_UNSIGNED, TW_INT, 4, 1},
    {"L", "uint64", TW_ARROW_UNSIGNED, TW_INT, 8, 1},
    {"e", "float16", TW_ARROW_FLOATS, TW_FLOAT, 2, 1},
    {"f", "float32", TW_ARROW_FLOATS, TW_FLOAT, 4, 1},
    {"g", "float64", TW_ARROW_FLOATS, TW_FLOAT, 8, 1},
    {"d:", "decimal", TW_ARROW_DECIMALS, TW_FLOAT, 16, 1},
    {"u", "string", TW_ARROW_SPANS, TW_STR, 4, 1},
    {"U", "string", TW_ARROW_SPANS, TW_STR, 8, 1},
    {"vu", "string", TW_ARROW_VIEWS, TW_STR, 0, 1},
    {"z", "binary", TW_ARROW_SPANS, TW_BYTES, 4, 1},
    {"Z", "binary", TW_ARROW_SPANS, TW_BYTES, 8, 1},
    {"vz", "binary", TW_ARROW_VIEWS, TW_BYTES, 0, 1},
    {"w:", "binary", TW_ARROW_FIXED_BYTES, TW_BYTES, 0, 1},
    {"tdD", "date", TW_ARROW_SIGNED, TW_NAIVE_TIME, 4, 86400 * SECOND},
    {"tdm", "date", TW_ARROW_SIGNED, TW_NAIVE_TIME, 8, SECOND / 1000},
    {"tss:", "timestamp", TW_ARROW_SIGNED, TW_NAIVE_TIME, 8, SECOND},
    {"tsm:", "timestamp", TW_ARROW_SIGNED, TW_NAIVE_TIME, 8, SECOND / 1000},
    {"tsu:", "timestamp", TW_ARROW_SIGNED, TW_NAIVE_TIME, 8, 1000},
    {"tsn:", "timestamp", TW_ARROW_SIGNED, TW_NAIVE_TIME, 8, 1},
    {"tDs", "duration", TW_ARROW_SIGNED, TW_DURATION, 8, SECOND},
    {"tDm", "duration", TW_ARROW_SIGNED, TW_DURATION, 8, SECOND / 1000},
    {"tDu", "duration", TW_ARROW_SIGNED, TW_DURATION, 8, 1000},
    {"tDn", "duration", TW_ARROW_SIGNED, TW_DURATION, 8, 1},
    {"+l", "list", TW_ARROW_LISTS, TW_TUPLE, 4, 1},
    {"+L", "list", TW_ARROW_LISTS, TW_TUPLE, 8, 1},
    {"+vl", "list", TW_ARROW_LIST_VIEWS, TW_TUPLE, 4, 1},
    {"+vL", "list", TW_ARROW_LIST_VIEWS, TW_TUPLE, 8, 1},
    {"+m", "map", TW_ARROW_LISTS, TW_TUPLE, 4, 1},
    {"+w:", "list", TW_ARROW_FIXED_LISTS, TW_TUPLE, 0, 1},
    {"+s", "struct", TW_ARROW_STRUCTS, TW_JSON, 0, 1},
};

typedef struct {
    const tw_field *field;
    tw_arrow_style style;
    tw_arena *arena;
    tw_error *err;
} matching;

/* Returns the format's name for messages, or NULL if it is not one that can be read. */
static const char *parse_format(const char *format, tw_arrow_reader *out) {
    const known_format *known = known_formats;
    for (; strncmp(format, known->format, strlen(known->format)) != 0; known++) {
        if (known + 1 == known_formats + TW_COUNT_OF(known_formats)) {
            return NULL;
        }
    }
    const char *parameters = format + strlen(known->format);
    out->layout = known->layout;
    out->natural = known->natural;
    out->width = known->width;
    out->scale = known->scale;
    out->is_date = strncmp(format, "td", 2) == 0;
    if (out->layout == TW_ARROW_FIXED_BYTES || out->layout == TW_ARROW_FIXED_LISTS) {
        out->width = strtol(parameters, NULL, 10);
    } else if (out->layout == TW_ARROW_DECIMALS) {
        char *rest = strchr(parameters, ',');
        out->scale = rest ? strtol(rest + 1, &rest, 10) : -1;
        out->width = rest && *rest ? strtol(rest + 1, NULL, 10) / 8 : out->width;
        bool fits = out->width > 0 && out->width <= 16 && out->scale >= 0 && out->scale <= MAX_DECIMAL_PLACES;
        return fits ? known->name : NULL;
    } else if (out->natural == TW_NAIVE_TIME && !out->is_date) {
        out->natural = *parameters ? TW_UTC_TIME : TW_NAIVE_TIME;
        return *parameters ? "timestamp with a time zone" : "timestamp without a time zone";
    }
    return known->name;
}

tw_status tw_arrow_parse_format(const char *column, const struct ArrowSchema *schema, uint32_t depth,
                                tw_arrow_reader *out, const char **name, tw_error *err) {
    const char *found = parse_format(schema->format, out);
    if (!found) {
        bool is_time = strncmp(schema->format, "tt", 2) == 0;
        return tw_fail(err, TW_BAD_TYPE, "column `%s` holds a type that cannot be read, Arrow's \"%s\"%s", column,
                       schema->format, is_time ? ", a time of day. Make it a duration or text first" : "");
    }
    if (name) {
        *name = found;
    }
    if (tw_arrow_is_list(out->layout) && schema->n_children != 1) {
        return tw_fail(err, TW_BAD_VALUE, "column `%s` is a list with no type of item", column);
    }
    return depth < TW_MAX_NESTING
               ? TW_OK
               : tw_fail(err, TW_OVER_LIMIT, "column `%s` is nested deeper than %d levels", column, TW_MAX_NESTING);
}

tw_status tw_arrow_check_batch(const struct ArrowSchema *schema, const struct ArrowArray *array, tw_error *err) {
    if (!schema->release || (array && !array->release)) {
        return tw_fail(err, TW_BAD_VALUE, "this Arrow batch has been released");
    }
    if (strcmp(schema->format, "+s") != 0 ||
        (array && (array->n_children != schema->n_children || array->null_count > 0))) {
        return tw_fail(err, TW_BAD_TYPE, "expected an Arrow batch, which is a struct array with no nulls");
    }
    return TW_OK;
}

static bool has_buffers_of_its_layout(const tw_arrow_reader *self, const struct ArrowSchema *schema) {
    const struct ArrowArray *array = self->array;
    int64_t least =
        2 + (self->layout == TW_ARROW_SPANS || self->layout == TW_ARROW_VIEWS || self->layout == TW_ARROW_LIST_VIEWS) -
        (self->layout == TW_ARROW_FIXED_LISTS || self->layout == TW_ARROW_STRUCTS);
    return (self->layout == TW_ARROW_NULLS || array->n_buffers >= least) && array->n_children == schema->n_children &&
           !array->dictionary == !schema->dictionary;
}

static bool is_shaped(const struct ArrowSchema *schema) {
    static const char *const names[] = {"shape", "elements"};
    bool holds = schema->n_children == 2;
    for (int index = 0; holds && index < 2; index++) {
        const struct ArrowSchema *part = schema->children[index];
        holds = part->name && strcmp(part->name, names[index]) == 0;
    }
    return holds;
}

static bool converts(const tw_arrow_reader *self, const struct ArrowSchema *schema, tw_arrow_style style) {
    bool is_struct = self->layout == TW_ARROW_STRUCTS;
    switch (self->kind) {
    case TW_FLOAT:
        return tw_is_number(self->natural);
    case TW_STR:
        return self->natural == TW_STR || self->layout == TW_ARROW_DECIMALS;
    case TW_POINTER:
        return self->natural == TW_STR;
    case TW_OBJECT:
        return self->natural == TW_BYTES;
    case TW_JSON:
        return self->natural == TW_STR || self->natural == TW_TUPLE || is_struct;
    case TW_UTC_TIME:
        return self->natural == TW_UTC_TIME || self->is_date;
    case TW_DURATION:
        return self->natural == TW_DURATION || (self->natural == TW_INT && style == TW_ARROW_LAKE);
    case TW_TUPLE:
        return is_struct ? tw_is_list(self->type) || self->type.item_count == schema->n_children
                         : self->natural == TW_TUPLE;
    case TW_INT_ARRAY:
    case TW_FLOAT_ARRAY:
    case TW_ANY_ARRAY:
        return is_struct ? is_shaped(schema) : self->natural == TW_TUPLE && self->type.rank <= 1;
    default:
        return self->natural == self->kind;
    }
}

static tw_status match(const matching *job, const struct ArrowSchema *schema, const struct ArrowArray *array,
                       tw_type type, uint32_t depth, tw_arrow_reader *out);

static tw_type child_type(const tw_arrow_reader *self, uint32_t position) {
    if (!tw_is_array(self->kind)) {
        return tw_item_type(self->kind == TW_TUPLE ? self->type : tw_type_of(TW_TUPLE), position);
    }
    if (self->layout == TW_ARROW_STRUCTS) {
        return (tw_type){.kind = position == 0 ? TW_INT_ARRAY : self->kind, .rank = 1};
    }
    return tw_type_of(self->kind == TW_INT_ARRAY ? TW_INT : TW_FLOAT);
}

static tw_status match_children(const matching *job, const struct ArrowSchema *schema, uint32_t depth,
                                tw_arrow_reader *self) {
    bool is_struct = self->layout == TW_ARROW_STRUCTS;
    bool has_item_types = !is_struct && self->kind == TW_TUPLE && !tw_is_list(self->type);
    self->child_count = has_item_types ? self->type.item_count : (uint32_t)schema->n_children;
    self->children = TW_ARRAY(job->arena, tw_arrow_reader, self->child_count);
    TW_TRY_ALLOC(self->children);
    for (uint32_t index = 0; index < self->child_count; index++) {
        uint32_t child = is_struct ? index : 0;
        TW_TRY(match(job, schema->children[child], self->array->children[child], child_type(self, index), depth + 1,
                     &self->children[index]));
    }
    if (self->kind == TW_ANY_ARRAY) {
        tw_arrow_reader *elements = &self->children[self->child_count - 1];
        bool has_ints = elements->kind == TW_INT_ARRAY || elements->natural == TW_INT;
        self->kind = has_ints ? TW_INT_ARRAY : TW_FLOAT_ARRAY;
        elements->kind = is_struct || !has_ints ? elements->kind : TW_INT;
    }
    return TW_OK;
}

static tw_status match(const matching *job, const struct ArrowSchema *schema, const struct ArrowArray *array,
                       tw_type type, uint32_t depth, tw_arrow_reader *out) {
    const char *column = job->field->name;
    *out = (tw_arrow_reader){.array = array, .name = schema->name ? schema->name : "", .type = type};
    const char *found = NULL;
    TW_TRY(tw_arrow_parse_format(column, schema, depth, out, &found, job->err));
    if (!has_buffers_of_its_layout(out, schema) || (schema->dictionary && out->natural != TW_INT)) {
        return tw_fail(job->err, TW_BAD_VALUE, "column `%s` is not laid out as its Arrow schema says", column);
    }
    if (schema->dictionary) {
        out->dictionary = TW_ARRAY(job->arena, tw_arrow_reader, 1);
        TW_TRY_ALLOC(out->dictionary);
        return match(job, schema->dictionary, array->dictionary, type, depth + 1, out->dictionary);
    }
    out->kind = type.kind == TW_ANY ? out->natural : type.kind;
    if (out->layout == TW_ARROW_NULLS) {
        return TW_OK;
    }
    if (!converts(out, schema, job->style)) {
        return tw_fail(job->err, TW_BAD_TYPE, "column `%s` is declared %s, but holds %s%s", column,
                       tw_type_name(job->field->type).text, found, depth ? " inside" : "");
    }
    out->scale = out->kind == TW_DURATION && out->natural == TW_INT ? 1000 : out->scale;
    return out->layout >= TW_ARROW_LISTS ? match_children(job, schema, depth, out) : TW_OK;
}

tw_status tw_arrow_reader_make(const tw_field *field, const struct ArrowSchema *schema, const struct ArrowArray *array,
                               tw_arrow_style style, tw_arena *arena, tw_arrow_reader *out, tw_error *err) {
    return match(&(matching){field, style, arena, err}, schema, array, field->type, 0, out);
}
