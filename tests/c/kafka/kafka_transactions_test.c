/* The Kafka sink's side of the commit protocol. librdkafka's mock does not model transactions, so this puts a model in
 * the library's place, which does what rdkafka.h says of each call, and fails each call in turn in each way it may. */
#include <string.h>

#include "connect/kafka/kafka.h"
#include "connect/kafka/library.h"
#include "support.h"

enum { COMMIT_COUNT = 4, MOST_MESSAGES = 64 };

typedef enum {
    RETRIABLE,
    TIMES_OUT_BUT_HOLDS, /* Also retriable, and the call has had its effect. */
    FATAL,
    DIES_AFTERWARDS, /* The call has its effect, and the process ends before it learns of that. */
    FAULT_COUNT
} fault;

struct rd_kafka_error_s {
    bool is_retriable;
};

typedef struct {
    char shown[MOST_MESSAGES], open[MOST_MESSAGES]; /* A letter per message. Readers see only the first. */
    int64_t stored_offset, open_offset;
    enum { IDLE, OPEN, COMMITTING } state;
    bool is_initialised, is_dead; /* Of the producer. */
    uint32_t calls_until_fault;   /* 0 for none. */
    fault fault;
} model;

static model broker;

static void complete_transaction(void) {
    if (broker.state == COMMITTING) {
        memcpy(broker.shown + strlen(broker.shown), broker.open, strlen(broker.open));
        broker.stored_offset = broker.open_offset < 0 ? broker.stored_offset : broker.open_offset;
    }
    memset(broker.open, 0, sizeof broker.open);
    broker.open_offset = TW_KAFKA_OFFSET_INVALID;
    broker.state = IDLE;
}

/* Returns whether the call has its effect. */
static bool attempt(rd_kafka_error_t **error) {
    static rd_kafka_error_t errors[] = {{false}, {true}};
    bool is_due = broker.calls_until_fault == 1;
    broker.calls_until_fault -= broker.calls_until_fault > 0;
    bool has_effect =
        !broker.is_dead && (!is_due || broker.fault == TIMES_OUT_BUT_HOLDS || broker.fault == DIES_AFTERWARDS);
    broker.is_dead |= is_due && broker.fault >= FATAL;
    *error = is_due || broker.is_dead ? &errors[!broker.is_dead] : NULL;
    return has_effect;
}

static rd_kafka_error_t *init_transactions(rd_kafka_t *handle, int timeout_ms) {
    (void)handle, (void)timeout_ms;
    rd_kafka_error_t *error;
    if (attempt(&error)) {
        complete_transaction();
        broker.is_initialised = true;
    }
    return error;
}

static rd_kafka_error_t *begin_transaction(rd_kafka_t *handle) {
    (void)handle;
    assert_true(broker.is_initialised && broker.state != OPEN);
    complete_transaction();
    broker.state = OPEN;
    return NULL;
}

static rd_kafka_resp_err_t producev(rd_kafka_t *handle, ...) {
    assert_int_equal(broker.state, OPEN);
    va_list arguments;
    va_start(arguments, handle);
    for (int kind; (kind = va_arg(arguments, int)) != TW_KAFKA_VTYPE_END;) {
        if (kind == TW_KAFKA_VTYPE_MSGFLAGS) {
            assert_int_equal(va_arg(arguments, int), TW_KAFKA_MSG_F_COPY);
            continue;
        }
        void *pointer = va_arg(arguments, void *);
        size_t size = kind == TW_KAFKA_VTYPE_KEY || kind == TW_KAFKA_VTYPE_VALUE ? va_arg(arguments, size_t) : 0;
        if (kind == TW_KAFKA_VTYPE_VALUE) {
            memcpy(broker.open + strlen(broker.open), pointer, size);
        } else if (kind == TW_KAFKA_VTYPE_HEADERS) {
            tw_kafka.headers_destroy(pointer);
        }
    }
    va_end(arguments);
    return 0;
}

static rd_kafka_error_t *send_offsets(rd_kafka_t *handle, const tw_kafka_list *offsets,
                                      const rd_kafka_consumer_group_metadata_t *group, int timeout_ms) {
    (void)handle, (void)group, (void)timeout_ms;
    assert_int_equal(broker.state, OPEN);
    assert_string_equal(offsets->elems[0].topic, "t");
    rd_kafka_error_t *error;
    broker.open_offset = attempt(&error) ? offsets->elems[0].offset : broker.open_offset;
    return error;
}

/* Its messages and its offset show only later. */
static rd_kafka_error_t *commit_transaction(rd_kafka_t *handle, int timeout_ms) {
    (void)handle, (void)timeout_ms;
    assert_int_not_equal(broker.state, IDLE);
    rd_kafka_error_t *error;
    broker.state = attempt(&error) ? COMMITTING : broker.state;
    return error;
}

static rd_kafka_error_t *abort_transaction(rd_kafka_t *handle, int timeout_ms) {
    (void)handle, (void)timeout_ms;
    rd_kafka_error_t *error;
    if (attempt(&error)) {
        complete_transaction();
    }
    return error;
}

static rd_kafka_resp_err_t committed(rd_kafka_t *handle, tw_kafka_list *list, int timeout_ms) {
    (void)handle, (void)timeout_ms;
    list->elems[0].offset = broker.stored_offset;
    return 0;
}

static rd_kafka_resp_err_t metadata(rd_kafka_t *handle, int all, rd_kafka_topic_t *topic,
                                    const rd_kafka_metadata_t **out, int timeout_ms) {
    (void)handle, (void)all, (void)topic, (void)timeout_ms;
    static rd_kafka_metadata_topic_t only = {"t", 1, NULL, 0};
    static const rd_kafka_metadata_t cluster = {.topic_cnt = 1, .topics = &only};
    *out = &cluster;
    return 0;
}

static void keep_metadata(const rd_kafka_metadata_t *cluster) { (void)cluster; }
static void keep_error(rd_kafka_error_t *error) { (void)error; }
static int is_retriable(const rd_kafka_error_t *error) { return error->is_retriable; }
static const char *error_string(const rd_kafka_error_t *error) { return error->is_retriable ? "later" : "never"; }

/* No real client starts: its threads are C11's, which crash under GCC 12's thread sanitizer. */
static rd_kafka_t *new_client(unsigned type, rd_kafka_conf_t *conf, char *reason, size_t size) {
    (void)type;
    memset(reason, 0, size);
    tw_kafka.conf_destroy(conf);
    return (rd_kafka_t *)&broker;
}

static rd_kafka_topic_t *new_topic(rd_kafka_t *handle, const char *name, rd_kafka_topic_conf_t *conf) {
    (void)name, (void)conf;
    return (rd_kafka_topic_t *)handle;
}

static int do_nothing(rd_kafka_t *handle, int number) {
    (void)handle, (void)number;
    return 0;
}

static void keep_client(rd_kafka_t *handle, int flags) { (void)handle, (void)flags; }
static void keep_topic(rd_kafka_topic_t *topic) { (void)topic; }

static int install_model(void **state) {
    (void)state;
    tw_error error;
    assert_ok(tw_kafka_load(&error));
    tw_kafka.new = new_client;
    tw_kafka.destroy_flags = keep_client;
    tw_kafka.topic_new = new_topic;
    tw_kafka.topic_destroy = keep_topic;
    tw_kafka.poll = tw_kafka.flush = tw_kafka.purge = do_nothing;
    tw_kafka.init_transactions = init_transactions;
    tw_kafka.begin_transaction = begin_transaction;
    tw_kafka.producev = producev;
    tw_kafka.send_offsets_to_transaction = send_offsets;
    tw_kafka.commit_transaction = commit_transaction;
    tw_kafka.abort_transaction = abort_transaction;
    tw_kafka.committed = committed;
    tw_kafka.metadata = metadata;
    tw_kafka.metadata_destroy = keep_metadata;
    tw_kafka.error_destroy = keep_error;
    tw_kafka.error_is_retriable = is_retriable;
    tw_kafka.error_string = error_string;
    return 0;
}

/* What a journal would have. */
typedef struct {
    uint64_t position, next_time;
} journal;

/* Commit N is at time 2N, and sends the Nth letter. Two commits make a group. */
static tw_status play(tw_sink *sink, journal *kept, tw_memory *memory, tw_workers *workers) {
    tw_worker *lead = tw_workers_lead(workers);
    TW_TRY(sink->class->open(sink, memory, workers, &lead->error));
    for (uint64_t commit = 1; commit <= COMMIT_COUNT; commit++) {
        tw_view letter = tw_view_of(&"_abcd"[commit], 1);
        tw_column columns[] = {{TW_POINTER, &(tw_id){0}, NULL}, {TW_STR, &letter, NULL}};
        if (2 * commit >= sink->history->next_time) {
            TW_TRY(sink->class->write(sink, &(tw_chunk){1, 2, columns, NULL}, 2 * commit, lead));
            TW_TRY(sink->class->publish(sink, 2 * commit, &lead->error));
        }
        if (commit % 2 == 0) {
            tw_buffer position = tw_buffer_make(memory);
            TW_TRY(sink->class->settle(sink, &position, &lead->error));
            *kept = (journal){tw_load_word(position.data), (2 * commit) + 2};
            tw_buffer_free(&position);
        }
    }
    return TW_OK;
}

static tw_status run(journal *kept) {
    static const tw_field field = {"letter", {.kind = TW_STR}};
    static const tw_kafka_setting setting = {"bootstrap.servers", "model"};
    static const tw_kafka_write_options options = {{&setting, 1},
                                                   .output = {"t", .payload = TW_PAYLOAD_VALUE, .value_column = 1}};
    tw_memory *memory = tw_memory_create();
    tw_workers *workers = tw_workers_create(memory, &(tw_run_options){.thread_count = 1});
    tw_arena arena = tw_arena_make(memory);
    tw_sink *sink = NULL;
    assert_ok(tw_kafka_sink_create(&options, &field, 1, &arena, &sink, &(tw_error){0}));
    journal found = *kept;
    sink->history =
        &(tw_sink_history){.position = {(char *)&found.position, sizeof found.position}, .next_time = found.next_time};
    broker.is_initialised = broker.is_dead = false;
    tw_status status = play(sink, kept, memory, workers);
    sink->class->close(sink);
    tw_arena_free(&arena);
    tw_workers_destroy(workers);
    assert_int_equal(tw_memory_used_bytes(memory), 0);
    tw_memory_destroy(memory);
    return status;
}

static void each_commit_is_shown_once_whichever_call_fails(void **state) {
    (void)state;
    for (fault kind = RETRIABLE; kind < FAULT_COUNT; kind++) {
        for (uint32_t call = 1; call <= 1 + COMMIT_COUNT; call++) {
            broker = (model){.stored_offset = TW_KAFKA_OFFSET_INVALID, .calls_until_fault = call, .fault = kind};
            journal kept = {0};
            assert_int_equal(run(&kept), kind >= FATAL ? TW_IO_FAILED : TW_OK);
            assert_int_equal(broker.calls_until_fault, 0);
            assert_ok(run(&kept));
            complete_transaction();
            assert_string_equal(broker.shown, "abcd");
        }
    }
}

static void the_journal_counts_once_the_broker_has_forgotten_the_group(void **state) {
    (void)state;
    broker = (model){.stored_offset = TW_KAFKA_OFFSET_INVALID};
    journal kept = {0};
    assert_ok(run(&kept));
    complete_transaction();
    broker.stored_offset = TW_KAFKA_OFFSET_INVALID;
    assert_ok(run(&kept));
    complete_transaction();
    assert_string_equal(broker.shown, "abcd");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_commit_is_shown_once_whichever_call_fails),
        cmocka_unit_test(the_journal_counts_once_the_broker_has_forgotten_the_group),
    };
    return cmocka_run_group_tests(tests, install_model, NULL);
}
