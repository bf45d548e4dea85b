/* The parser of replication messages, on whole ones and on damaged ones. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "connect/postgres/pgoutput.h"
#include "support.h"

#define BYTES(text) {(text), sizeof(text) - 1}
#define WORD "\0\0\0\0\0\0\0\0"
#define DATA "w" WORD WORD WORD
#define TABLE "\0\0\1\2"

enum { KEEPALIVE, BEGIN, COMMIT, RELATION, INSERT, UPDATE, DELETE, TRUNCATE };

static const tw_bytes MESSAGES[] = {
    [KEEPALIVE] = BYTES("k\0\0\0\1\0\0\0\2" WORD "\1"),
    [BEGIN] = BYTES(DATA "B" WORD WORD "\0\0\0\7"),
    [COMMIT] = BYTES(DATA "C\0" WORD "\0\0\0\0\0\0\3\4" WORD),
    [RELATION] = BYTES(DATA "R" TABLE "s\0t\0f\0\2\1k\0\0\0\0\24\377\377\377\377\0v\0\0\0\4\23\0\0\0\7"),
    [INSERT] = BYTES(DATA "I" TABLE "N\0\2t\0\0\0\1xn"),
    [UPDATE] = BYTES(DATA "U" TABLE "K\0\2t\0\0\0\1xnN\0\2t\0\0\0\2yzu"),
    [DELETE] = BYTES(DATA "D" TABLE "O\0\1t\0\0\0\0"),
    [TRUNCATE] = BYTES(DATA "T\0\0\0\2\0\0\0\0\11" TABLE),
};

static tw_pgoutput_message parsed(size_t index) {
    tw_pgoutput_message message;
    assert_true(tw_pgoutput_parse(MESSAGES[index], &message));
    return message;
}

static void messages_give_their_parts(void **state) {
    (void)state;
    assert_int_equal(parsed(KEEPALIVE).lsn, 0x100000002);
    assert_true(parsed(KEEPALIVE).wants_reply);
    assert_int_equal(parsed(BEGIN).kind, TW_PGOUTPUT_BEGIN);
    assert_int_equal(parsed(COMMIT).lsn, 0x304);
    assert_false(parsed(INSERT).has_old);
    assert_int_equal(parsed(DELETE).old.count, 1);

    tw_pgoutput_message relation = parsed(RELATION);
    assert_true(relation.relation == 0x102 && relation.has_full_identity && relation.table_name.data[0] == 't');
    tw_pgoutput_column column = tw_pgoutput_take_column(&relation.items);
    assert_true(column.is_identity && column.type_oid == 20 && column.type_modifier == -1);
    column = tw_pgoutput_take_column(&relation.items);
    assert_true(!column.is_identity && column.name.data[0] == 'v' && column.type_oid == 1043);
    assert_int_equal(relation.items.count, 0);

    tw_pgoutput_message update = parsed(UPDATE);
    assert_memory_equal(tw_pgoutput_take_cell(&update.old).as_bytes.data, "x", 1);
    assert_int_equal(tw_pgoutput_take_cell(&update.old).kind, TW_NONE);
    assert_int_equal(tw_pgoutput_take_cell(&update.items).as_bytes.size, 2);
    assert_int_equal(tw_pgoutput_take_cell(&update.items).kind, TW_PENDING);

    tw_pgoutput_message truncate = parsed(TRUNCATE);
    assert_int_equal(tw_pgoutput_take_relation(&truncate.items), 9);
    assert_int_equal(tw_pgoutput_take_relation(&truncate.items), 0x102);
}

/* The copy has no byte to spare, so a sanitizer sees any read beyond it. */
static bool parses(tw_bytes whole, size_t size, size_t changed_at, char changed) {
    char *copy = malloc(size + (size == 0));
    assert_non_null(copy);
    memcpy(copy, whole.data, size);
    if (changed_at < size) {
        copy[changed_at] = changed;
    }
    tw_pgoutput_message message;
    bool is_sound = tw_pgoutput_parse((tw_bytes){copy, size}, &message);
    bool has_cells = message.kind == TW_PGOUTPUT_INSERT || message.kind == TW_PGOUTPUT_UPDATE;
    while (is_sound && has_cells && message.items.count > 0) {
        tw_value cell = tw_pgoutput_take_cell(&message.items);
        assert_true(cell.kind != TW_STR || cell.as_bytes.data + cell.as_bytes.size <= copy + size);
    }
    free(copy);
    return is_sound;
}

static void a_message_of_another_length_is_refused(void **state) {
    (void)state;
    for (size_t index = 0; index < TW_COUNT_OF(MESSAGES); index++) {
        for (size_t size = 0; size <= MESSAGES[index].size + 1; size++) {
            assert_int_equal(parses(MESSAGES[index], size, SIZE_MAX, 0), size == MESSAGES[index].size);
        }
    }
}

static void a_changed_byte_never_leads_outside_the_message(void **state) {
    (void)state;
    for (size_t index = 0; index < TW_COUNT_OF(MESSAGES); index++) {
        tw_bytes whole = MESSAGES[index];
        for (size_t at = 0; at < whole.size; at++) {
            for (int byte = 0; byte < 256; byte++) {
                bool is_sound = parses(whole, whole.size, at, (char)byte);
                assert_true(at > 0 || is_sound == (byte == whole.data[0]));
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_give_their_parts),
        cmocka_unit_test(a_message_of_another_length_is_refused),
        cmocka_unit_test(a_changed_byte_never_leads_outside_the_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
