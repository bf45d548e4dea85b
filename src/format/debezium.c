#include "format/debezium.h"

#include "value/json_scan.h"
#include "value/view.h"

enum { PAYLOAD, OP, BEFORE, AFTER, MEMBER_COUNT };
static const char *const MEMBER_NAMES[] = {"payload", "op", "before", "after"};

static bool equals(tw_bytes text, const char *word) {
    return tw_bytes_compare(text, (tw_bytes){word, strlen(word)}) == 0;
}

static bool is_null(tw_bytes json) { return !json.size || equals(json, "null"); }

static tw_status refuse(const char **fault, const char *phrase) {
    *fault = phrase;
    return TW_BAD_INPUT;
}

/* `json` is padded. If it is null, it has no members. */
static tw_status find_members(tw_bytes json, tw_bytes members[MEMBER_COUNT], const char **fault) {
    memset(members, 0, MEMBER_COUNT * sizeof *members);
    if (is_null(json)) {
        return TW_OK;
    }
    tw_json_scanner scanner = {.end = json.data + json.size};
    const char *at = tw_json_skip_space(&scanner, json.data);
    bool has_more = false;
    at = tw_json_is_at(&scanner, at, '{') ? tw_json_open(&scanner, at, &has_more)
                                          : tw_json_fail(&scanner, at, "it is not a JSON object");
    while (at && has_more) {
        tw_bytes name = {0};
        const char *value = tw_json_skip_key(&scanner, at, &name);
        at = value ? tw_json_skip_value(&scanner, value, 1) : NULL;
        for (size_t member = 0; at && member < MEMBER_COUNT; member++) {
            members[member] =
                equals(name, MEMBER_NAMES[member]) ? (tw_bytes){value, (size_t)(at - value)} : members[member];
        }
        at = at ? tw_json_next(&scanner, at, '}', &has_more) : NULL;
    }
    if (!at) {
        return refuse(fault, scanner.fault);
    }
    return tw_json_skip_space(&scanner, at) == scanner.end ? TW_OK : refuse(fault, "something follows its JSON");
}

static tw_status pad(tw_bytes *text, tw_arena *arena) {
    char *copy = tw_arena_alloc(arena, text->size + TW_JSON_PADDING);
    TW_TRY_ALLOC(copy);
    memset(copy + text->size, 0, TW_JSON_PADDING);
    text->data = text->size ? memcpy(copy, text->data, text->size) : copy;
    return TW_OK;
}

static tw_status take_row(tw_bytes json, tw_arena *arena, tw_bytes *row) {
    *row = is_null(json) ? (tw_bytes){0} : json;
    if (!row->size || row->data[0] != '"') {
        return TW_OK;
    }
    /* MongoDB's documents come as strings. */
    *row = (tw_bytes){json.data + 1, json.size - 2};
    return tw_json_unescape(row, arena);
}

tw_status tw_debezium_read_event(tw_bytes message, tw_arena *arena, tw_debezium_event *out, const char **fault) {
    tw_bytes members[MEMBER_COUNT];
    *out = (tw_debezium_event){TW_DEBEZIUM_NOTHING, {0}};
    TW_TRY(pad(&message, arena));
    TW_TRY(find_members(message, members, fault));
    if (members[PAYLOAD].size && !members[OP].size) {
        message = members[PAYLOAD];
        TW_TRY(find_members(message, members, fault));
    }
    if (is_null(message)) {
        return TW_OK;
    }
    if (equals(members[OP], "\"d\"")) {
        out->kind = TW_DEBEZIUM_DELETION;
        return take_row(members[BEFORE], arena, &out->row);
    }
    if (!equals(members[OP], "\"c\"") && !equals(members[OP], "\"r\"") && !equals(members[OP], "\"u\"")) {
        return refuse(fault, "it is no change of a row, since its \"op\" is none of c, r, u and d");
    }
    out->kind = equals(members[OP], "\"u\"") ? TW_DEBEZIUM_UPDATE : TW_DEBEZIUM_INSERTION;
    TW_TRY(take_row(members[AFTER], arena, &out->row));
    return out->row.size ? TW_OK : refuse(fault, "it lacks the new row, which \"after\" should hold");
}

tw_status tw_debezium_read_key(tw_bytes *key, tw_arena *arena, const char **fault) {
    tw_bytes members[MEMBER_COUNT];
    TW_TRY(pad(key, arena));
    TW_TRY(find_members(*key, members, fault));
    bool is_envelope = members[PAYLOAD].size && (members[PAYLOAD].data[0] == '{' || is_null(members[PAYLOAD]));
    *key = is_envelope ? members[PAYLOAD] : *key;
    *key = is_null(*key) ? (tw_bytes){0} : *key;
    return TW_OK;
}
