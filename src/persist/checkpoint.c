#include "persist/checkpoint.h"

/* Writing */

static void abandon(tw_checkpoint *self, const tw_error *cause) {
    if (!atomic_exchange(&self->is_abandoned, true)) {
        self->failure = *cause;
        self->on_failure(self->context, cause);
    }
}

static tw_status write_partition(tw_checkpoint *self, const tw_key_table *table, uint32_t partition, tw_buffer *record,
                                 tw_error *err) {
    const tw_named_table *named = self->tables;
    while (named->table != table) {
        named++;
    }
    TW_TRY(tw_record_begin(record));
    TW_TRY(tw_save_word(record, named->identity));
    TW_TRY(tw_key_table_save(table, partition, record));
    return tw_record_append(&self->file, TW_RECORD_PARTITION, record, err);
}

static void copy(tw_copier *copier, const tw_key_table *table, uint32_t partition) {
    tw_checkpoint *self = (tw_checkpoint *)copier;
    struct tw_spare_record own = {0};
    struct tw_spare_record *record = &own;
    for (size_t index = 0; record == &own && index < TW_COUNT_OF(self->spares); index++) {
        record = atomic_exchange(&self->spares[index].is_lent, true) ? &own : &self->spares[index];
    }
    record->bytes.memory = table->memory;
    record->bytes.size = 0;
    tw_error err = {0};
    if (!self->is_abandoned &&
        tw_error_complete(&err, write_partition(self, table, partition, &record->bytes, &err)) != TW_OK) {
        abandon(self, &err);
    }
    record->is_lent = false;
    tw_buffer_free(&own.bytes);
}

static tw_status complete(tw_checkpoint *self, tw_error *err) {
    tw_folder *folder = self->file.folder;
    tw_record_header end;
    TW_TRY(tw_record_append(&self->file, TW_RECORD_END, &(tw_buffer){.data = (char *)&end, .size = sizeof end}, err));
    TW_TRY(tw_stored_sync(&self->file, err));
    TW_TRY(tw_folder_remove_before(folder, TW_CHECKPOINT, self->file.number, err));
    TW_TRY(self->drops_history ? tw_folder_remove_before(folder, TW_JOURNAL, self->file.number, err) : TW_OK);
    for (size_t at = 0; at < self->dead_blobs.size; at += sizeof(uint64_t)) {
        TW_TRY(tw_folder_remove(folder, TW_DATA, tw_load_word(self->dead_blobs.data + at), err));
    }
    return TW_OK;
}

void tw_checkpoint_help(tw_checkpoint *self) {
    for (size_t index = 0; index < self->table_count; index++) {
        tw_key_table_pay(self->tables[index].table, ~(tw_partition_set)0);
    }
}

static void *write_rest(void *context) {
    tw_checkpoint *self = context;
    tw_checkpoint_help(self);
    for (size_t index = 0; index < TW_COUNT_OF(self->spares); index++) {
        tw_buffer_free(&self->spares[index].bytes);
    }
    tw_error err = {0};
    if (!self->is_abandoned && tw_error_complete(&err, complete(self, &err)) != TW_OK) {
        abandon(self, &err);
    }
    tw_stored_close(&self->file);
    self->is_done = true;
    return NULL;
}

tw_status tw_checkpoint_create(tw_checkpoint *self, tw_folder *folder, uint64_t number, tw_buffer *summary,
                               tw_error *err) {
    TW_TRY(tw_stored_create(&self->file, folder, TW_CHECKPOINT, number, err));
    return tw_record_append(&self->file, TW_RECORD_SUMMARY, summary, err);
}

void tw_checkpoint_start(tw_checkpoint *self) {
    self->copier.copy = copy;
    self->is_done = false;
    for (size_t index = 0; index < self->table_count; index++) {
        tw_key_table_owe(self->tables[index].table, &self->copier);
    }
    self->is_running = tw_thread_start(&self->thread, write_rest, self);
    if (!self->is_running) {
        write_rest(self);
    }
}

tw_status tw_checkpoint_wait(tw_checkpoint *self, tw_error *err) {
    if (self->is_running) {
        tw_thread_join(self->thread);
        self->is_running = false;
    }
    if (self->failure.status != TW_OK) {
        *err = self->failure;
    }
    return self->failure.status;
}

void tw_checkpoint_abandon(tw_checkpoint *self) {
    self->is_abandoned = true;
    (void)!tw_checkpoint_wait(self, &(tw_error){0});
    tw_stored_close(&self->file);
    tw_buffer_free(&self->dead_blobs);
}

/* Reading */

typedef struct {
    uint64_t offset;
    tw_record_header header;
} located_record;

static tw_status read_header(const tw_stored_file *file, located_record *record, tw_error *err) {
    TW_TRY(tw_stored_read(file, record->offset, (char *)&record->header, sizeof record->header, err));
    return tw_record_header_is_sound(&record->header, file, record->offset)
               ? TW_OK
               : tw_refuse_record(file, record->offset, err);
}

static tw_status read_payload(const tw_stored_file *file, const located_record *record, tw_buffer *out, tw_error *err) {
    TW_TRY(tw_buffer_reserve(out, record->header.size));
    TW_TRY(tw_stored_read(file, record->offset + sizeof record->header, out->data, record->header.size, err));
    out->size = record->header.size;
    return tw_record_payload_is_sound(&record->header, out->data) ? TW_OK : tw_refuse_record(file, record->offset, err);
}

tw_status tw_checkpoint_read_summary(const tw_stored_file *file, tw_buffer *out, tw_error *err) {
    located_record record = {.offset = TW_FILE_HEADER_BYTES};
    TW_TRY(read_header(file, &record, err));
    return read_payload(file, &record, out, err);
}

typedef struct {
    const tw_stored_file *file;
    tw_partition_visitor *visit;
    void *context;
    tw_buffer records;
} loading;

static tw_status load_partition(void *context, size_t index, tw_worker *worker) {
    const loading *job = context;
    TW_TRY(tw_check_cancelled(worker));
    tw_buffer payload = tw_buffer_make(worker->scratch.memory);
    tw_status status =
        read_payload(job->file, (const located_record *)job->records.data + index, &payload, &worker->error);
    if (status == TW_OK) {
        tw_saved rest = {payload.data, payload.size};
        uint64_t identity = tw_saved_word(&rest);
        status = job->visit(job->context, identity, rest, worker);
    }
    tw_buffer_free(&payload);
    return status;
}

static tw_status list_partitions(loading *job, tw_error *err) {
    for (located_record record = {.offset = TW_FILE_HEADER_BYTES}; record.header.kind != TW_RECORD_END;
         record.offset += sizeof record.header + record.header.size) {
        TW_TRY(read_header(job->file, &record, err));
        TW_TRY(record.header.kind == TW_RECORD_PARTITION ? tw_buffer_append(&job->records, &record, sizeof record)
                                                         : TW_OK);
    }
    return TW_OK;
}

tw_status tw_checkpoint_each_partition(const tw_stored_file *file, tw_partition_visitor *visit, void *context,
                                       bool is_shared, tw_worker *lead) {
    enum { BYTES_PER_ROW_OF_WORK = 32 };
    loading job = {file, visit, context, tw_buffer_make(lead->scratch.memory)};
    tw_status status = list_partitions(&job, &lead->error);
    if (status == TW_OK) {
        status = tw_run_tasks(lead, job.records.size / sizeof(located_record),
                              is_shared ? file->size / BYTES_PER_ROW_OF_WORK : 0, load_partition, &job);
    }
    tw_buffer_free(&job.records);
    return status;
}
