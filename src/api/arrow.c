/* The builders of thalweg/arrow.h. Batches that are pushed are the business of connect/input. */
#include "connect/arrow/arrow.h"
#include "api/build.h"
#include "column/arrow_export.h"
#include "column/arrow_infer.h"
#include "connect/subscribe/subscribe.h"

tw_status tw_arrow_column_type(tw_plan *plan, const tw_arrow_data *data, uint32_t column, tw_arrow_nulls nulls,
                               tw_type *out, tw_error *err) {
    err->status = TW_OK;
    return tw_error_complete(err, tw_arrow_infer(data, column, nulls, &plan->arena, out, err));
}

tw_table *tw_read_arrow(tw_plan *plan, const tw_arrow_data *data, const tw_field *fields, uint32_t field_count) {
    tw_node *node = tw_build_source(plan, fields, field_count);
    tw_source *source = NULL;
    tw_error err = {0};
    return node && tw_build_check(
                       plan, tw_arrow_source_create(data, node->columns + 1, field_count, &plan->arena, &source, &err),
                       &err)
               ? tw_build_attach(node, source)
               : NULL;
}

bool tw_collect_arrow(tw_table *table, tw_arrow_table *out) {
    *out = (tw_arrow_table){0};
    if (!table) {
        return false;
    }
    tw_plan *plan = table->plan;
    tw_sink *sink = NULL;
    tw_error err = {0};
    tw_status status =
        tw_arrow_collector_create(table->columns + 1, table->column_count - 1, out, &plan->arena, &sink, &err);
    if (!tw_build_check(plan, status, &err) || !tw_build_sink(table, sink, false, NULL, 0)) {
        return false;
    }
    tw_arrow_collector_trust(sink, &tw_node_at(&plan->sinks, tw_node_count(&plan->sinks) - 1)->facts.is_append_only);
    return true;
}

bool tw_subscribe_arrow(tw_table *table, const tw_subscriber *subscriber, const tw_arrow_receiver *receiver) {
    if (!table) {
        return false;
    }
    tw_sink *sink = NULL;
    tw_error err = {0};
    tw_status status = tw_arrow_subscription_create(subscriber, receiver, table->columns + 1, table->column_count - 1,
                                                    &table->plan->arena, &sink, &err);
    return tw_build_check(table->plan, status, &err) &&
           tw_build_sink(table, sink, receiver->id_name != NULL, subscriber->sort_by, subscriber->sort_by_count);
}

tw_status tw_arrow_describe(const tw_field *fields, uint32_t field_count, tw_arrow_style style, struct ArrowSchema *out,
                            tw_error *err) {
    err->status = TW_OK;
    tw_memory *memory = tw_memory_create();
    if (!memory) {
        return tw_error_complete(err, TW_OUT_OF_MEMORY);
    }
    tw_arena arena = tw_arena_make(memory);
    tw_arrow_export batch;
    tw_status status = tw_arrow_export_init(fields, field_count, style, &arena, &batch, err);
    status = status == TW_OK ? tw_arrow_export_schema(&batch, out) : status;
    tw_arena_free(&arena);
    tw_memory_destroy(memory);
    return tw_error_complete(err, status);
}
