#include "column/arrow_infer.h"

#include "column/arrow_reader.h"

typedef struct {
    const char *column;
    tw_arrow_nulls nulls;
    tw_arena *arena;
    tw_error *err;
} inference;

/* Metadata is a count of pairs, and then each key and value after its size. */
static bool take_text(const char **at, const char *wanted) {
    int32_t size;
    memcpy(&size, *at, sizeof size);
    *at += sizeof size + (size_t)size;
    return (size_t)size == strlen(wanted) && memcmp(*at - size, wanted, (size_t)size) == 0;
}

static bool is_json(const struct ArrowSchema *schema) {
    int32_t count = 0;
    if (schema->metadata) {
        memcpy(&count, schema->metadata, sizeof count);
    }
    for (const char *at = count ? schema->metadata + sizeof count : NULL; count > 0; count--) {
        bool is_name = take_text(&at, "ARROW:extension:name");
        if (take_text(&at, "arrow.json") && is_name) {
            return true;
        }
    }
    return false;
}

static tw_status refuse(const inference *job, const char *found, const char *choices) {
    return tw_fail(job->err, TW_BAD_TYPE, "column `%s` holds %s, for which there is no type. Give a schema that has %s",
                   job->column, found, choices);
}

/* Whatever a struct holds is spelt as JSON, so `is_spelt` rules out only what cannot be read at all. */
static tw_status infer(const inference *job, const struct ArrowSchema *schema, bool is_spelt, uint32_t depth,
                       tw_type *out) {
    tw_arrow_reader format;
    TW_TRY(tw_arrow_parse_format(job->column, schema, depth, &format, NULL, job->err));
    bool is_list = tw_arrow_is_list(format.layout);
    if (!is_spelt && (format.layout == TW_ARROW_DECIMALS || strcmp(schema->format, "+m") == 0)) {
        return is_list ? refuse(job, "maps", "it as a list of pairs") : refuse(job, "decimals", "it as float or str");
    }
    *out = tw_type_of(format.natural == TW_STR && is_json(schema) ? TW_JSON : format.natural);
    if (schema->dictionary) {
        TW_TRY(infer(job, schema->dictionary, is_spelt, depth + 1, out));
    }
    tw_type item = {0};
    for (int64_t index = 0; index < schema->n_children; index++) {
        TW_TRY(infer(job, schema->children[index], is_spelt || !is_list, depth + 1, &item));
    }
    if (format.layout == TW_ARROW_FIXED_LISTS && tw_is_number(item.kind)) {
        *out = tw_array_of(item.kind, 1);
    } else if (is_list) {
        *out = tw_list_of(item, job->arena);
        TW_TRY_ALLOC(out->kind != TW_ERROR);
    }
    *out = tw_type_with_none(*out, job->nulls == TW_ARROW_NULLS_DECLARED && (schema->flags & ARROW_FLAG_NULLABLE));
    return TW_OK;
}

/* Makes optional each part of `type` that holds a null in `count` rows from `first` on. */
static void note_nulls(const tw_arrow_reader *reader, int64_t first, int64_t count, tw_type *type) {
    const struct ArrowArray *array = reader->array;
    int64_t at = array->offset + first;
    if (first < 0 || count <= 0 || first + count > array->length) {
        return;
    }
    type->is_optional |= type->kind != TW_NONE && tw_arrow_find_null(reader, first, count) >= 0;
    if (reader->dictionary) {
        note_nulls(reader->dictionary, 0, array->dictionary->length, type);
    } else if (type->kind == TW_TUPLE && reader->layout == TW_ARROW_LIST_VIEWS) {
        for (int64_t row = 0; row < count; row++) {
            tw_arrow_range items = tw_arrow_items(reader, at + row);
            note_nulls(reader->children, items.first, items.count, (tw_type *)type->items);
        }
    } else if (type->kind == TW_TUPLE) {
        int64_t start = tw_arrow_items(reader, at).first;
        tw_arrow_range last = tw_arrow_items(reader, at + count - 1);
        note_nulls(reader->children, start, last.first + last.count - start, (tw_type *)type->items);
    }
}

tw_status tw_arrow_infer(const tw_arrow_data *data, uint32_t column, tw_arrow_nulls nulls, tw_arena *arena,
                         tw_type *out, tw_error *err) {
    TW_TRY(tw_arrow_check_batch(data->schema, NULL, err));
    if (column >= data->schema->n_children) {
        return tw_fail(err, TW_BAD_INDEX, "this Arrow data has no column %u", column);
    }
    const struct ArrowSchema *schema = data->schema->children[column];
    inference job = {schema->name ? schema->name : "", nulls, arena, err};
    TW_TRY(infer(&job, schema, false, 0, out));
    for (size_t index = 0; nulls == TW_ARROW_NULLS_FOUND && index < data->batch_count; index++) {
        const struct ArrowArray *batch = &data->batches[index];
        TW_TRY(tw_arrow_check_batch(data->schema, batch, err));
        tw_arena_mark mark = tw_arena_here(arena);
        tw_arrow_reader reader;
        TW_TRY(tw_arrow_reader_make(&(tw_field){job.column, *out}, schema, batch->children[column], TW_ARROW_NATIVE,
                                    arena, &reader, err));
        note_nulls(&reader, batch->offset, batch->length, out);
        tw_arena_rewind(arena, mark);
    }
    return TW_OK;
}
