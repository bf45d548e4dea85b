/* source.h: what the sources of static files, watched files and objects share. */
#ifndef TW_CONNECT_FILES_SOURCE_H
#define TW_CONNECT_FILES_SOURCE_H

#include "connect/files/emit.h"
#include "connect/files/metadata.h"
#include "connect/files/pattern.h"
#include "connect/files/spool.h"
#include "connect/source.h"

typedef struct {
    tw_source source;
    tw_read_options options;
    tw_pattern pattern;
    /* These last from open() to close(). */
    tw_host *host;
    tw_arena arena;
    tw_emitter emitter;
    tw_known_owner known_owner;
    tw_spool *spool;        /* Set by a source that keeps versions, which owns it. */
    tw_mutex version_mutex; /* Guards versions that are being read. */
} tw_file_source;

/* Each makes a source that is all zeros but for its class. NULL if memory ran out. */
tw_file_source *tw_static_source_create(tw_arena *arena);
tw_file_source *tw_watched_source_create(tw_arena *arena);

extern const tw_source_keeping tw_file_keeping;

/* For a source with no files: fails if the path is more likely mistyped than empty. A watched one only warns. */
TW_MUST_CHECK tw_status tw_explain_no_files(const tw_file_source *self, tw_error *err);
/* Checks and copies all options but the patterns. */
TW_MUST_CHECK tw_status tw_file_source_init(tw_file_source *self, const tw_read_options *options, tw_arena *arena,
                                            tw_error *err);
tw_source_facts tw_file_source_facts(const tw_file_source *self, uint64_t row_guess);
TW_MUST_CHECK tw_status tw_file_source_sign(tw_source *source, tw_buffer *out);
TW_MUST_CHECK tw_status tw_file_source_describe(tw_source *source, tw_source_facts *facts, tw_error *err);
TW_MUST_CHECK tw_status tw_file_source_open(tw_file_source *self, tw_host *host, const bool *is_observed);
void tw_file_source_close(tw_file_source *self);

/* Starts a unit, whose rows go to `out`. */
void tw_file_source_begin_unit(tw_file_source *self, tw_receiver out);
/* How many files to read together next: many, one if the unit has a bound, or none once it is full. */
size_t tw_file_source_room(const tw_file_source *self);

#endif
