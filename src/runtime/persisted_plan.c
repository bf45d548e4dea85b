/* Decides which sources are persisted, whether the run can resume, and what each source is known by. */
#include "runtime/persistor.h"

static const char *name_of(const tw_node *source) {
    if (source->name) {
        return source->name;
    }
    if (source->source.facts.is_log) {
        return "error log";
    }
    return source->source.connector->guessed_name ? source->source.connector->guessed_name : "input";
}

static bool is_constant(const tw_node *source) {
    return source->source.facts.is_timeless && source->source.facts.is_finite;
}

static bool is_named_enough(const tw_persistence *options, const tw_node *node) {
    return node->naming == TW_NAME_GIVEN || (node->naming == TW_NAME_GUESSED && !options->needs_names);
}

static void choose_sources(tw_persistor *self) {
    const tw_buffer *order = &self->plan->order;
    bool has_others = false;
    for (uint32_t index = 0; index < tw_node_count(order); index++) {
        tw_node *node = tw_node_at(order, index);
        if (node->kind == TW_NODE_SOURCE) {
            node->name = name_of(node);
            node->naming = node->source.facts.is_log ? TW_NAME_INTERNAL : node->naming;
            node->source.is_persisted = !node->source.facts.is_timeless && is_named_enough(&self->options, node);
            self->has_sources |= node->source.is_persisted;
            has_others |= !node->source.is_persisted && !is_constant(node) && node->naming != TW_NAME_INTERNAL;
        }
    }
    self->resumes = self->options.mode == TW_RESUME && self->has_sources && !has_others;
}

/* A name, and how many nodes of that kind and name were built before this one. */
static uint64_t identity_of(const tw_node *node) {
    uint64_t count = 0;
    for (uint32_t index = 0; index < tw_node_count(&node->plan->order); index++) {
        const tw_node *other = tw_node_at(&node->plan->order, index);
        count += other->kind == node->kind && other->serial < node->serial && other->naming == node->naming &&
                 other->name && strcmp(other->name, node->name) == 0;
    }
    return tw_digest(tw_digest(tw_hash_bytes(node->name, strlen(node->name)), node->naming), count);
}

static uint64_t add_columns(uint64_t hash, const tw_node *node) {
    for (uint32_t column = 1; column < node->column_count; column++) {
        hash = tw_digest_type(hash, node->columns[column].type);
    }
    return hash;
}

static tw_status hash_settings(tw_persistor *self, const tw_node *node, uint64_t *hash) {
    tw_source *source = node->source.connector;
    self->scratch.size = 0;
    TW_TRY(tw_save_word(&self->scratch, add_columns(0, node)));
    TW_TRY(source->class->keeping->sign(source, &self->scratch));
    *hash = tw_hash_bytes(self->scratch.data, self->scratch.size);
    return TW_OK;
}

static tw_status list_source(tw_persistor *self, tw_node *node) {
    tw_listed_source *listed = &self->catalog.sources[self->catalog.source_count++];
    *listed = (tw_listed_source){
        .identity = identity_of(node), .name = node->name, .naming = node->naming, .is_present = true};
    TW_TRY(hash_settings(self, node, &listed->settings));
    listed->identity = node->source.identity =
        node->naming == TW_NAME_INTERNAL ? tw_digest(listed->identity, listed->settings) : listed->identity;
    self->scratch.size = 0;
    TW_TRY(tw_buffer_print(&self->scratch, "%s", ""));
    for (uint32_t column = 1; column < node->column_count; column++) {
        const tw_field *field = &node->columns[column];
        TW_TRY(tw_buffer_print(&self->scratch, "%s%s: %s", column > 1 ? ", " : "", field->name,
                               tw_type_name(field->type).text));
    }
    listed->columns = tw_arena_copy_text(&self->plan->arena, self->scratch.data);
    return listed->columns ? TW_OK : TW_OUT_OF_MEMORY;
}

static tw_status persist_source(tw_persistor *self, tw_node *node, tw_error *err) {
    tw_source *source = node->source.connector;
    if (!source->class->keeping) {
        tw_fail(err, TW_BAD_VALUE,
                "this source cannot go on from where it was, so it cannot be read in a run with persistence");
        tw_error_set_origin(err, node->origin);
        return TW_BAD_VALUE;
    }
    if (source->class->keeping->prepare) {
        source = node->source.connector = source->class->keeping->prepare(source, &self->plan->arena);
        TW_TRY_ALLOC(source);
    }
    source->keeper = &self->blobs.keeper;
    TW_TRY(source->class->describe(source, &node->source.facts, err));
    node->source.facts.is_finite = false;
    /* One commit then has rows that came and went. */
    node->source.facts.may_cancel |=
        self->shows_history && self->options.mode != TW_REPLAY_AS_RECORDED && !node->source.facts.is_append_only;
    return list_source(self, node);
}

static tw_status prepare_node(tw_persistor *self, tw_node *node, tw_error *err) {
    if (node->kind == TW_NODE_SOURCE) {
        node->source.is_persisted |= self->resumes && node->naming == TW_NAME_INTERNAL;
        if (node->source.is_persisted) {
            return persist_source(self, node, err);
        }
        return self->resumes ? hash_settings(self, node, &node->source.identity) : TW_OK;
    }
    /* State that the stored rows will build again is kept only if the user has named it. */
    bool can_keep = self->options.mode <= TW_RESUME_POSITIONS && !self->resumes && tw_node_has_only_states(node) &&
                    is_named_enough(&self->options, node) && (node->naming == TW_NAME_GIVEN || !self->has_sources);
    if (can_keep) {
        node->name = node->name ? node->name : "";
        node->group.identity = identity_of(node);
        node->group.is_kept = self->keeps_groups = true;
    }
    return TW_OK;
}

tw_status tw_persistor_prepare(tw_persistor *self, tw_plan *plan, const tw_persistence *options, tw_host *host,
                               tw_error *err) {
    *self = (tw_persistor){.options = *options, .plan = plan, .host = host, .scratch = tw_buffer_make(plan->memory)};
    if (!options->folder || !options->folder[0]) {
        return tw_fail(err, TW_BAD_VALUE, "the path of the persistence folder is empty");
    }
    bool replays = options->mode >= TW_REPLAY_AS_BATCH;
    self->options.is_read_only &= replays;
    self->options.stops_after_replay &= replays;
    self->options.is_read_only |= self->options.stops_after_replay;
    choose_sources(self);
    self->journals = self->has_sources && !self->options.is_read_only;
    self->shows_history = self->has_sources && !self->resumes && (replays || options->mode == TW_RESUME);
    self->options.drops_history = self->resumes ? options->drops_history : options->mode == TW_RESUME_POSITIONS;
    host->omits_stored_rows = options->mode == TW_RESUME_POSITIONS;
    host->resumes_sources = options->mode != TW_RECORD;
    plan->is_persistent = self->resumes;
    self->catalog.sources = TW_ARRAY(&plan->arena, tw_listed_source, tw_node_count(&plan->order));
    TW_TRY_ALLOC(self->catalog.sources);
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        TW_TRY(prepare_node(self, tw_node_at(&plan->order, index), err));
    }
    if (self->has_sources || self->keeps_groups) {
        TW_TRY(tw_folder_take(&self->folder, &self->options, plan->memory, err));
        tw_blobs_init(&self->blobs, &self->folder, self->options.is_read_only, self->options.drops_history);
        tw_journal_init(&self->journal, &self->blobs, plan->memory);
        tw_calls_init(&self->calls, &self->journal, plan->memory);
    }
    return TW_OK;
}
