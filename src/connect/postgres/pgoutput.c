#include "connect/postgres/pgoutput.h"

#include <string.h>

/* Once it is bad it has no bytes left, and gives only zeros. */
typedef struct {
    tw_bytes rest;
    bool is_bad;
} cursor;

static void require(cursor *at, bool holds) {
    if (!holds) {
        at->rest.size = 0;
        at->is_bad = true;
    }
}

static tw_bytes take_bytes(cursor *at, size_t size) {
    require(at, size <= at->rest.size);
    tw_bytes taken = {at->rest.data, at->is_bad ? 0 : size};
    at->rest = (tw_bytes){taken.data + taken.size, at->rest.size - taken.size};
    return taken;
}

static uint64_t take_number(cursor *at, size_t size) {
    tw_bytes bytes = take_bytes(at, size);
    uint64_t number = 0;
    for (size_t index = 0; index < bytes.size; index++) {
        number = (number << 8) | (uint8_t)bytes.data[index];
    }
    return number;
}

static tw_bytes take_name(cursor *at) {
    const char *end = memchr(at->rest.data, 0, at->rest.size);
    tw_bytes name = take_bytes(at, end ? (size_t)(end - at->rest.data) : SIZE_MAX);
    take_bytes(at, 1);
    return name;
}

static tw_value take_cell(cursor *at) {
    uint64_t tag = take_number(at, 1);
    if (tag == 't') {
        return (tw_value){.kind = TW_STR, .as_bytes = take_bytes(at, take_number(at, 4))};
    }
    require(at, tag == 'n' || tag == 'u');
    return (tw_value){.kind = tag == 'u' ? TW_PENDING : TW_NONE};
}

static tw_pgoutput_column take_column(cursor *at) {
    tw_pgoutput_column column = {.is_identity = take_number(at, 1) & 1};
    column.name = take_name(at);
    column.type_oid = (uint32_t)take_number(at, 4);
    column.type_modifier = (int32_t)take_number(at, 4);
    return column;
}

static tw_pgoutput_list take_list(cursor *at, bool has_columns) {
    tw_pgoutput_list list = {.count = (uint32_t)take_number(at, 2)};
    list.bytes = at->rest;
    for (uint32_t index = 0; index < list.count && !at->is_bad; index++) {
        has_columns ? (void)take_column(at) : (void)take_cell(at);
    }
    return list;
}

static void take_change(cursor *at, tw_pgoutput_message *out) {
    out->relation = (uint32_t)take_number(at, 4);
    uint64_t tag = take_number(at, 1);
    out->has_old = out->kind != TW_PGOUTPUT_INSERT && (tag == 'K' || tag == 'O');
    if (out->has_old) {
        out->old = take_list(at, false);
    }
    if (out->kind == TW_PGOUTPUT_DELETE) {
        require(at, out->has_old);
        return;
    }
    require(at, (out->has_old ? take_number(at, 1) : tag) == 'N');
    out->items = take_list(at, false);
}

static void take_logical(cursor *at, tw_pgoutput_message *out) {
    uint64_t tag = take_number(at, 1);
    out->kind = (tw_pgoutput_kind)tag;
    switch (tag) {
    case TW_PGOUTPUT_BEGIN: /* Where its commit starts, when that was, and its id. */
        take_bytes(at, 8 + 8 + 4);
        break;
    case TW_PGOUTPUT_COMMIT: /* Flags, its start, its end, and when it was. */
        take_bytes(at, 1 + 8);
        out->lsn = take_number(at, 8);
        take_bytes(at, 8);
        break;
    case TW_PGOUTPUT_RELATION:
        out->relation = (uint32_t)take_number(at, 4);
        out->schema_name = take_name(at);
        out->table_name = take_name(at);
        out->has_full_identity = take_number(at, 1) == 'f';
        out->items = take_list(at, true);
        break;
    case TW_PGOUTPUT_TRUNCATE:
        out->items.count = (uint32_t)take_number(at, 4);
        take_bytes(at, 1); /* Its options. */
        out->items.bytes = take_bytes(at, (size_t)out->items.count * 4);
        break;
    case TW_PGOUTPUT_INSERT:
    case TW_PGOUTPUT_UPDATE:
    case TW_PGOUTPUT_DELETE:
        take_change(at, out);
        break;
    default:
        out->kind = TW_PGOUTPUT_OTHER;
        require(at, tag == 'O' || tag == 'Y' || tag == 'M');
        take_bytes(at, at->rest.size);
    }
}

bool tw_pgoutput_parse(tw_bytes bytes, tw_pgoutput_message *out) {
    cursor at = {bytes.size ? bytes : (tw_bytes){"", 0}, false};
    *out = (tw_pgoutput_message){.kind = TW_PGOUTPUT_KEEPALIVE};
    uint64_t tag = take_number(&at, 1);
    if (tag == TW_PGOUTPUT_KEEPALIVE) {
        out->lsn = take_number(&at, 8);
        take_bytes(&at, 8); /* The server's clock. */
        out->wants_reply = take_number(&at, 1);
    } else {
        require(&at, tag == 'w');
        take_bytes(&at, 8 + 8 + 8); /* Two places in the log, and the server's clock. */
        take_logical(&at, out);
    }
    return !at.is_bad && at.rest.size == 0;
}

static void advance(tw_pgoutput_list *list, const cursor *at) { *list = (tw_pgoutput_list){at->rest, list->count - 1}; }

tw_pgoutput_column tw_pgoutput_take_column(tw_pgoutput_list *columns) {
    cursor at = {columns->bytes, false};
    tw_pgoutput_column column = take_column(&at);
    advance(columns, &at);
    return column;
}

uint32_t tw_pgoutput_take_relation(tw_pgoutput_list *relations) {
    cursor at = {relations->bytes, false};
    uint32_t relation = (uint32_t)take_number(&at, 4);
    advance(relations, &at);
    return relation;
}

tw_value tw_pgoutput_take_cell(tw_pgoutput_list *cells) {
    cursor at = {cells->bytes, false};
    tw_value cell = take_cell(&at);
    advance(cells, &at);
    return cell;
}
