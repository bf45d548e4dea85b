/* The builder of sources of objects. */
#include "connect/objects/objects.h"

#include "api/build.h"

tw_table *tw_read_objects(tw_plan *plan, const tw_object_options *options, tw_objects **objects) {
    *objects = NULL;
    const tw_format *format = &options->files.format;
    tw_field *fields = TW_BUILD_ARRAY(plan, tw_field, format->field_count + 1);
    if (!fields) {
        return NULL;
    }
    for (uint32_t index = 0; index < format->field_count; index++) {
        fields[index] = (tw_field){format->fields[index].name, format->fields[index].type};
    }
    fields[format->field_count] = (tw_field){"_metadata", tw_type_of(TW_JSON)};
    tw_node *node = tw_build_source(plan, fields, format->field_count + options->files.has_metadata);
    tw_source *source = NULL;
    tw_error err = {0};
    return node && tw_build_check(plan, tw_object_source_create(options, &plan->arena, &source, objects, &err), &err)
               ? tw_build_attach(node, source)
               : NULL;
}
