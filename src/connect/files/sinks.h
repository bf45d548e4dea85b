/* sinks.h: the kinds of sink behind tw_file_sink_create(), whose arguments they take, and what they share. */
#ifndef TW_CONNECT_FILES_SINKS_H
#define TW_CONNECT_FILES_SINKS_H

#include "base/os_place.h"
#include "connect/files/files.h"

typedef tw_status tw_sink_maker(const tw_write_options *options, const tw_field *fields, uint32_t field_count,
                                tw_arena *arena, tw_sink **out, tw_error *err);
tw_sink_maker tw_log_sink_create, tw_snapshot_sink_create, tw_part_sink_create;

/* Fails if one of the `earlier` sinks writes to `place` too. */
TW_MUST_CHECK tw_status tw_check_sole_writer(const tw_sink *sink, const tw_place *place, tw_sink *const *earlier,
                                             uint32_t count, tw_error *err);
/* For a failed call of base/os_file.h. */
TW_MUST_CHECK tw_status tw_fail_to_create(const tw_sink *sink, tw_error *err);

#endif
