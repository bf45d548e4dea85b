#include "connect/files/source.h"

#include "connect/files/files.h"
#include "connect/files/tree.h"
#include "format/lines.h"

/* Bounds the memory for reading, however many files there are. */
enum { MAX_FILES_AT_ONCE = 1024 };
enum { MAX_COUNTED_FILES = 4096, MAX_SIZED_FILES = 64, SAMPLE_BYTES = 16 << 10, PACKED_ROW_BYTES = 16 };

/* Options */

tw_status tw_file_source_init(tw_file_source *self, const tw_read_options *options, tw_arena *arena, tw_error *err) {
    if (options->skips_contents && (options->format.kind != TW_FORMAT_BINARY || options->is_append_only)) {
        return tw_fail(err, TW_BAD_VALUE, "contents can be skipped only for binary files that are not append-only");
    }
    self->source.descriptor = -1;
    self->options = *options;
    self->options.path = tw_arena_copy_text(arena, options->path);
    self->source.guessed_name = self->options.path;
    self->options.name_pattern = self->pattern.name_pattern;
    TW_TRY_ALLOC(self->options.path);
    return tw_format_keep(&self->options.format, arena, err);
}

tw_status tw_file_source_create(const tw_read_options *options, tw_arena *arena, tw_source **out, tw_error *err) {
    tw_file_source *self = options->is_watched ? tw_watched_source_create(arena) : tw_static_source_create(arena);
    TW_TRY_ALLOC(self);
    TW_TRY(tw_pattern_parse(options->path, options->name_pattern, arena, &self->pattern, err));
    self->pattern.skips_markers = options->format.kind == TW_FORMAT_PARQUET;
    TW_TRY(tw_file_source_init(self, options, arena, err));
    *out = &self->source;
    return TW_OK;
}

/* Facts */

typedef struct {
    bool needs_sizes, has_lines;
    uint64_t file_count, sized_count;
    double row_count; /* Of the files that were sized. */
} census;

static double sample_rows_per_byte(int file) {
    char sample[SAMPLE_BYTES];
    size_t size = 0;
    bool is_read = tw_file_read_at(file, 0, sample, sizeof sample, &size);
    return is_read && size ? (double)(tw_count_bytes((tw_bytes){sample, size}, '\n') + 1) / (double)size : 0;
}

static tw_status count_file(void *context, tw_path_node *node) {
    census *self = context;
    if (node->kind != TW_PATH_FILE) {
        return TW_OK;
    }
    int file = -1;
    tw_stamp stamp;
    if (self->needs_sizes && self->sized_count < MAX_SIZED_FILES && tw_file_open(node->path, &file, &stamp) &&
        file >= 0) {
        self->sized_count++;
        self->row_count +=
            (double)stamp.size * (self->has_lines ? sample_rows_per_byte(file) : 1.0 / (double)PACKED_ROW_BYTES);
    }
    tw_file_close(file);
    return ++self->file_count < MAX_COUNTED_FILES ? TW_OK : TW_CANCELLED;
}

/* What goes wrong here goes wrong again, and is reported, when the files are read. */
static uint64_t guess_rows(const tw_file_source *self) {
    census found = {.needs_sizes = !tw_format_is_whole_file(self->options.format.kind),
                    .has_lines = tw_format_can_grow(self->options.format.kind)};
    tw_memory *memory = tw_memory_create();
    if (memory) {
        tw_tree tree = {.pattern = &self->pattern,
                        .listener = {.on_seen = count_file, .context = &found},
                        .max_listed = MAX_COUNTED_FILES};
        tw_error ignored;
        (void)(tw_tree_init(&tree, memory) == TW_OK && tw_tree_refresh(&tree, tree.root, UINT32_MAX, &ignored));
        tw_tree_free(&tree);
        tw_memory_destroy(memory);
    }
    if (found.sized_count == 0) {
        return found.file_count;
    }
    return (uint64_t)(found.row_count * (double)found.file_count / (double)found.sized_count);
}

tw_source_facts tw_file_source_facts(const tw_file_source *self, uint64_t row_guess) {
    return (tw_source_facts){
        .is_finite = !self->options.is_watched && !self->options.max_backlog_rows,
        .is_append_only = (!self->options.is_watched && !self->source.keeper) || self->options.is_append_only,
        .has_unique_ids = true,
        .timer_ms = self->options.is_watched && !self->options.max_backlog_rows ? self->options.autocommit_ms : 0,
        .row_guess = row_guess};
}

tw_status tw_file_source_describe(tw_source *source, tw_source_facts *facts, tw_error *err) {
    (void)err;
    const tw_file_source *self = (tw_file_source *)source;
    *facts = tw_file_source_facts(self, guess_rows(self));
    facts->can_be_shared = facts->is_finite && source->class->outline;
    return TW_OK;
}

/* Runs */

tw_status tw_file_source_open(tw_file_source *self, tw_host *host, const bool *is_observed) {
    self->host = host;
    self->arena = tw_arena_make(host->memory);
    self->emitter.format = &self->options.format;
    self->emitter.is_used = is_observed + 1;
    self->emitter.origin = self->source.origin;
    self->emitter.label = self->source.label;
    self->emitter.wants_positions = self->source.wants_positions;
    self->emitter.keeps_order = self->source.keeps_order;
    self->emitter.wants_ids = is_observed[TW_ID];
    self->emitter.has_metadata = self->options.has_metadata;
    self->emitter.wants_metadata =
        self->options.has_metadata && (is_observed[self->options.format.field_count + 1] || self->source.keeper);
    self->emitter.skips_contents = self->options.skips_contents;
    tw_mutex_init(&self->version_mutex);
    tw_mutex_init(&self->known_owner.mutex);
    tw_mutex_init(&self->emitter.lines_mutex);
    return tw_decoder_create(&self->options.format, is_observed + 1, &self->arena, &self->emitter.decoder);
}

void tw_file_source_close(tw_file_source *self) {
    tw_mutex_destroy(&self->emitter.lines_mutex);
    tw_mutex_destroy(&self->known_owner.mutex);
    tw_mutex_destroy(&self->version_mutex);
    tw_arena_free(&self->arena);
}

void tw_file_source_begin_unit(tw_file_source *self, tw_receiver out) {
    self->emitter.out = out;
    self->emitter.row_count = 0;
}

size_t tw_file_source_room(const tw_file_source *self) {
    uint64_t bound = self->options.max_backlog_rows;
    return bound ? self->emitter.row_count < bound : MAX_FILES_AT_ONCE;
}
