/* scene.h: what it takes to describe a row at which an operator fails. */
#ifndef TW_COLUMN_SCENE_H
#define TW_COLUMN_SCENE_H

#include "column/positions.h"

typedef struct {
    const tw_field *fields; /* Of the operator's input. */
    const bool *is_observed;
    uint32_t field_count;
    bool has_positions; /* In the last of them. */
    bool follows_log;
} tw_scene;

/* An object of the columns that have values, without ids and positions. */
TW_MUST_CHECK tw_status tw_row_as_json(const tw_scene *scene, const tw_chunk *chunk, uint32_t row, tw_arena *arena,
                                       tw_bytes *out);

/* Adds the details that are wanted, which lie in the worker's scratch arena. `chunk` may be NULL. */
TW_MUST_CHECK tw_status tw_describe_row(const tw_scene *scene, const tw_chunk *chunk, uint32_t row, tw_worker *worker,
                                        tw_rejection *rejection);

/* Reports an Error that arises at a row. `chunk` and `column` may be NULL. */
TW_MUST_CHECK tw_status tw_report_row(const tw_scene *scene, const tw_chunk *chunk, uint32_t row, const char *column,
                                      tw_error *fault, tw_worker *worker);

#endif
