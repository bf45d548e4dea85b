/* The Arrow types that ours are exported as. */
#include <stdio.h>
#include <stdlib.h>

#include "column/arrow_export.h"

enum { ITEM_NAME_BYTES = 16 };

typedef struct {
    const tw_field *field;
    tw_arrow_style style;
    tw_arena *arena;
    tw_error *err;
} planning;

static const char *format_of(tw_type type, bool is_for_lake) {
    static const char *const formats[][2] = {[TW_NONE] = {"n"},
                                             [TW_BOOL] = {"b"},
                                             [TW_INT] = {"l"},
                                             [TW_FLOAT] = {"g"},
                                             [TW_POINTER] = {"u"},
                                             [TW_STR] = {"u"},
                                             [TW_JSON] = {"u"},
                                             [TW_BYTES] = {"z"},
                                             [TW_OBJECT] = {"z"},
                                             [TW_NAIVE_TIME] = {"tsn:", "tsu:"},
                                             [TW_UTC_TIME] = {"tsn:UTC", "tsu:UTC"},
                                             [TW_DURATION] = {"tDn", "l"},
                                             [TW_PENDING] = {NULL}};
    if (type.kind == TW_TUPLE) {
        return tw_is_list(type) ? "+l" : "+s";
    }
    if (type.kind == TW_INT_ARRAY || type.kind == TW_FLOAT_ARRAY) {
        return type.rank == 1 && !is_for_lake ? "+l" : "+s";
    }
    return formats[type.kind][is_for_lake && formats[type.kind][1]];
}

static tw_status make_children(tw_arrow_export *self, uint32_t count, tw_arena *arena) {
    self->children = TW_ZEROS(arena, tw_arrow_export, count);
    self->child_count = self->children ? count : 0;
    return self->children ? TW_OK : TW_OUT_OF_MEMORY;
}

static tw_status plan(const planning *job, const char *name, tw_type type, tw_arrow_export *out) {
    bool is_for_lake = job->style == TW_ARROW_LAKE;
    *out =
        (tw_arrow_export){.name = name,
                          .format = format_of(type, is_for_lake),
                          .kind = type.kind,
                          .is_nullable = tw_holds_none(type),
                          .is_json = type.kind == TW_JSON && !is_for_lake,
                          .is_in_microseconds = is_for_lake && type.kind >= TW_NAIVE_TIME && type.kind <= TW_DURATION};
    if (!out->format || type.is_future) {
        return tw_fail(job->err, TW_BAD_TYPE,
                       "column `%s` is %s, but Arrow needs one type for all its values, items and elements. Give it "
                       "that with pw.declare_type",
                       job->field->name, tw_type_name(job->field->type).text);
    }
    if (out->format[0] != '+') {
        return TW_OK;
    }
    tw_type element = tw_type_of(type.kind == TW_INT_ARRAY ? TW_INT : TW_FLOAT);
    if (out->format[1] == 'l') {
        TW_TRY(make_children(out, 1, job->arena));
        return plan(job, "element", type.kind == TW_TUPLE ? tw_item_type(type, 0) : element, out->children);
    }
    if (type.kind != TW_TUPLE) {
        planning flat = {job->field, TW_ARROW_NATIVE, job->arena, job->err};
        TW_TRY(make_children(out, 2, job->arena));
        TW_TRY(plan(&flat, "shape", tw_array_of(TW_INT, 1), &out->children[0]));
        return plan(&flat, "elements", tw_array_of(element.kind, 1), &out->children[1]);
    }
    TW_TRY(make_children(out, type.item_count, job->arena));
    for (uint32_t index = 0; index < type.item_count; index++) {
        char *item_name = tw_arena_alloc(job->arena, ITEM_NAME_BYTES);
        TW_TRY_ALLOC(item_name);
        (void)snprintf(item_name, ITEM_NAME_BYTES, "[%u]", index);
        TW_TRY(plan(job, item_name, type.items[index], &out->children[index]));
    }
    return TW_OK;
}

tw_status tw_arrow_export_init(const tw_field *fields, uint32_t field_count, tw_arrow_style style, tw_arena *arena,
                               tw_arrow_export *out, tw_error *err) {
    *out = (tw_arrow_export){.name = "", .format = "+s", .kind = TW_TUPLE};
    TW_TRY(make_children(out, field_count, arena));
    for (uint32_t index = 0; index < field_count; index++) {
        const tw_field *field = &fields[index];
        TW_TRY(plan(&(planning){field, style, arena, err}, field->name, field->type, &out->children[index]));
    }
    return TW_OK;
}

/* A consumer may have moved a child out. */
static void release_schema(struct ArrowSchema *schema) {
    for (int64_t index = 0; index < schema->n_children; index++) {
        if (schema->children[index]->release) {
            schema->children[index]->release(schema->children[index]);
        }
    }
    free(schema->private_data);
    schema->release = NULL;
}

tw_status tw_arrow_export_schema(const tw_arrow_export *batch, struct ArrowSchema *out) {
    /* The count of pairs, and then each key and value after its size. */
    static const char json_metadata[] = "\2\0\0\0\24\0\0\0ARROW:extension:name\12\0\0\0arrow.json"
                                        "\30\0\0\0ARROW:extension:metadata\0\0\0\0";
    uint32_t count = batch->child_count;
    size_t name_bytes = strlen(batch->name) + 1;
    struct ArrowSchema *children = calloc(1, (count * (sizeof *children + sizeof(void *))) + name_bytes);
    TW_TRY_ALLOC(children);
    struct ArrowSchema **pointers = (struct ArrowSchema **)(children + count);
    *out = (struct ArrowSchema){.format = batch->format,
                                .name = memcpy((void *)(pointers + count), batch->name, name_bytes),
                                .metadata = batch->is_json ? json_metadata : NULL,
                                .flags = batch->is_nullable ? ARROW_FLAG_NULLABLE : 0,
                                .children = pointers,
                                .release = release_schema,
                                .private_data = children};
    for (uint32_t index = 0; index < count; index++) {
        pointers[out->n_children++] = &children[index];
        if (tw_arrow_export_schema(&batch->children[index], &children[index]) != TW_OK) {
            release_schema(out);
            return TW_OUT_OF_MEMORY;
        }
    }
    return TW_OK;
}
