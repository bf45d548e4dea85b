/* A file that equals a table. Each flush replaces it whole, so it has no position to resume from. */
#include "connect/files/draft.h"
#include "connect/files/sinks.h"

typedef struct {
    tw_sink sink;
    tw_place place; /* Once it has been checked. */
    tw_draft draft;
} snapshot_sink;

static tw_status check_sink(tw_sink *sink, tw_sink *const *earlier, uint32_t count, tw_worker *lead) {
    tw_place *own = &((snapshot_sink *)sink)->place;
    if (!tw_path_place(sink->path, own)) {
        return tw_fail_to_create(sink, &lead->error);
    }
    if (own->file.kind == TW_PATH_FOLDER || own->file.kind == TW_PATH_OTHER || tw_path_is_own_output(sink->path)) {
        return tw_fail(&lead->error, TW_BAD_VALUE, "cannot write a snapshot to %s: it is %s, which cannot be replaced",
                       sink->path, own->file.kind == TW_PATH_FOLDER ? "a folder" : "a stream");
    }
    return tw_check_sole_writer(sink, own, earlier, count, &lead->error);
}

/* A folder that cannot be written shows now, and not at the first flush. */
static tw_status open_sink(tw_sink *sink, tw_memory *memory, tw_workers *workers, tw_error *err) {
    (void)memory, (void)workers;
    snapshot_sink *self = (snapshot_sink *)sink;
    self->draft.folder = tw_folder_of(sink->path);
    int file = self->draft.folder < 0 ? -1 : tw_draft_create(self->draft.folder, self->place.name);
    if (file < 0) {
        return tw_fail_to_create(sink, err);
    }
    tw_file_close(file);
    tw_draft_remove(self->draft.folder, self->place.name);
    return TW_OK;
}

static tw_status begin(snapshot_sink *self, tw_error *err) {
    return self->draft.file < 0 ? tw_draft_begin(&self->draft, self->place.name, err) : TW_OK;
}

static tw_status write_chunk(tw_sink *sink, const tw_chunk *chunk, uint64_t time, tw_worker *worker) {
    snapshot_sink *self = (snapshot_sink *)sink;
    TW_TRY(begin(self, &worker->error));
    return tw_draft_write(&self->draft, chunk, time, worker);
}

static tw_status publish(tw_sink *sink, uint64_t time, tw_error *err) {
    (void)time;
    snapshot_sink *self = (snapshot_sink *)sink;
    TW_TRY(begin(self, err));
    TW_TRY(tw_draft_end(&self->draft, err));
    return tw_draft_give_name(&self->draft, err);
}

static void close_sink(tw_sink *sink) { tw_draft_close(&((snapshot_sink *)sink)->draft); }

tw_status tw_snapshot_sink_create(const tw_write_options *options, const tw_field *fields, uint32_t field_count,
                                  tw_arena *arena, tw_sink **out, tw_error *err) {
    static const tw_sink_class class = {
        .check = check_sink, .open = open_sink, .write = write_chunk, .publish = publish, .close = close_sink};
    snapshot_sink *self = TW_ZEROS(arena, snapshot_sink, 1);
    TW_TRY_ALLOC(self);
    self->sink = (tw_sink){.class = &class, .wants_snapshots = true};
    *out = &self->sink;
    return tw_draft_init(&self->draft, options, fields, field_count, arena, err);
}
