/* arrow.h: whole tables that lie in memory as Arrow batches, as a source and as a sink. Both lie in `arena`. */
#ifndef TW_CONNECT_ARROW_ARROW_H
#define TW_CONNECT_ARROW_ARROW_H

#include "connect/source.h"
#include "thalweg/arrow.h"

/* `fields` describe the table's columns after its id, and last as long as `arena`. */
TW_MUST_CHECK tw_status tw_arrow_source_create(const tw_arrow_data *data, const tw_field *fields, uint32_t field_count,
                                               tw_arena *arena, tw_source **out, tw_error *err);

TW_MUST_CHECK tw_status tw_arrow_collector_create(const tw_field *fields, uint32_t field_count, tw_arrow_table *result,
                                                  tw_arena *arena, tw_sink **out, tw_error *err);
/* Says where the planner will put its proof that the sink gets no retractions. */
void tw_arrow_collector_trust(tw_sink *sink, const bool *is_append_only);

#endif
