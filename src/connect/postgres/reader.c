#include "connect/postgres/reader.h"

#include <inttypes.h>

#include "connect/postgres/text.h"

tw_status tw_pg_reader_init(tw_pg_reader *self, const tw_source_class *class, const tw_postgres_read_options *options,
                            tw_arena *arena, tw_error *err) {
    tw_column_list key = {TW_COPY(arena, uint32_t, options->key, options->key_count), options->key_count};
    const char *publication = options->publication_name ? tw_arena_copy_text(arena, options->publication_name) : NULL;
    TW_TRY_ALLOC(key.at && (publication || !options->publication_name));
    TW_TRY(options->field_count ? TW_OK : tw_fail(err, TW_BAD_VALUE, "the schema has no columns"));
    TW_TRY(tw_sql_check_input(options->fields, options->field_count, key, err));
    TW_TRY(publication ? tw_pg_check_name("publication", publication, err) : TW_OK);
    *self = (tw_pg_reader){
        .source = {.class = class, .descriptor = -1},
        .input = {{0}, publication, options->fields, options->field_count, key, options->is_append_only},
        .arena = arena,
        .connection = {&self->input.place, tw_buffer_make(arena->memory), .is_replication = publication != NULL},
    };
    return tw_pg_place_init(&self->input.place, &options->database, options->table_name, arena, err);
}

static tw_status connect_and_check(tw_pg_reader *self, tw_error *err) {
    const tw_pg_input *input = &self->input;
    tw_pg_survey found;
    TW_TRY(tw_pg_connect(&self->connection, err));
    TW_TRY(tw_pg_survey_input(&self->connection, input, self->arena, &found, err));
    tw_type *types = TW_ARRAY(self->arena, tw_type, input->field_count);
    TW_TRY_ALLOC(types);
    for (uint32_t index = 0; index < input->field_count; index++) {
        types[index] = input->fields[index].type;
        if (types[index].kind == TW_ANY_ARRAY) {
            bool has_ints = found.columns[index]->type.form <= TW_PG_OID;
            types[index].kind = has_ints ? TW_INT_ARRAY : TW_FLOAT_ARRAY;
        }
    }
    self->emitter.types = types;
    return TW_OK;
}

tw_status tw_pg_reader_open(tw_source *source, tw_host *host, const bool *is_observed, tw_error *err) {
    tw_pg_reader *self = (tw_pg_reader *)source;
    const tw_pg_input *input = &self->input;
    self->host = host;
    self->connection.lead = tw_workers_lead(host->workers);
    self->emitter = (tw_sql_emitter){&tw_pg_cells,     input->place.address,       input->place.table_name,
                                     input->fields,    input->field_count,         input->key,
                                     .source = source, .wants_ids = is_observed[0]};
    /* Only a table that is followed is known to have no key twice. */
    tw_sql_keying keying = input->publication_name && input->key.count ? TW_SQL_BY_KEY : TW_SQL_BY_ROW;
    tw_sql_replica_init(&self->replica, input->is_append_only ? TW_SQL_BY_HASH : keying, input->key, host->memory);
    return tw_pg_blame(&input->place, "read", connect_and_check(self, err), err);
}

void tw_pg_reader_close(tw_source *source) {
    tw_pg_reader *self = (tw_pg_reader *)source;
    tw_pg_close(&self->connection);
    tw_sql_replica_free(&self->replica);
}

tw_status tw_pg_reader_end_scan(tw_pg_reader *self, tw_worker *lead) {
    TW_TRY(tw_sql_replica_end_scan(&self->replica, lead));
    if (self->input.is_append_only && self->replica.removed_count) {
        tw_fail(&lead->error, TW_BAD_INPUT,
                "it is read as append-only, but %" PRIu64 " of its rows were changed or deleted",
                self->replica.removed_count);
        return tw_pg_blame(&self->input.place, "read", TW_BAD_INPUT, &lead->error);
    }
    return TW_OK;
}

static tw_status drain(tw_pg_reader *self, tw_receiver out, tw_worker *lead) {
    self->emitter.out = out;
    return tw_sql_replica_drain(&self->replica, out.receive ? tw_sql_emit : NULL, &self->emitter, lead);
}

/* Persistence. A note is the position and then the replica's changes; saved state is the position and all its rows. */

tw_status tw_pg_reader_emit(tw_pg_reader *self, tw_receiver out, tw_worker *lead) {
    tw_buffer *note = self->source.note;
    TW_TRY(note ? tw_buffer_append(note, &self->position, sizeof self->position) : TW_OK);
    TW_TRY(note ? tw_sql_replica_save_changes(&self->replica, note) : TW_OK);
    return drain(self, out, lead);
}

static tw_status replay(tw_source *source, tw_saved note, tw_receiver out, tw_worker *lead) {
    tw_pg_reader *self = (tw_pg_reader *)source;
    memcpy(&self->position, tw_saved_take(&note, sizeof self->position), sizeof self->position);
    TW_TRY(tw_sql_replica_redo(&self->replica, note));
    return drain(self, out, lead);
}

static tw_status save(tw_source *source, tw_buffer *out, tw_error *err) {
    (void)err;
    const tw_pg_reader *self = (tw_pg_reader *)source;
    TW_TRY(tw_buffer_append(out, &self->position, sizeof self->position));
    return tw_sql_replica_save(&self->replica, out);
}

static tw_status load(tw_source *source, tw_saved saved, tw_error *err) {
    (void)err;
    tw_pg_reader *self = (tw_pg_reader *)source;
    memcpy(&self->position, tw_saved_take(&saved, sizeof self->position), sizeof self->position);
    return tw_sql_replica_load(&self->replica, saved, self->host->omits_stored_rows,
                               tw_workers_lead(self->host->workers));
}

static tw_status sign(tw_source *source, tw_buffer *out) {
    const tw_pg_input *input = &((tw_pg_reader *)source)->input;
    TW_TRY(tw_save_bytes(out, (tw_bytes){"postgres", strlen("postgres")}));
    TW_TRY(tw_save_word(out, (input->publication_name != NULL) | (input->is_append_only << 1U)));
    TW_TRY(tw_save_bytes(out, (tw_bytes){(const char *)input->key.at, input->key.count * sizeof(uint32_t)}));
    for (const tw_field *field = input->fields; field < input->fields + input->field_count; field++) {
        TW_TRY(tw_save_bytes(out, (tw_bytes){field->name, strlen(field->name)}));
    }
    return TW_OK;
}

const tw_source_keeping tw_pg_keeping = {.sign = sign, .save = save, .load = load, .replay = replay};
