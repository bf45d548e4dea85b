#include "connect/postgres/place.h"

#include "connect/sql/statements.h"
#include "value/number.h"

/* With these, a server that has silently gone is missed within a minute. */
static const tw_postgres_setting DEFAULTS[] = {
    {"fallback_application_name", "thalweg"},
    {"connect_timeout", "30"},
    {"keepalives_idle", "30"},
    {"keepalives_interval", "10"},
    {"keepalives_count", "3"},
    {"tcp_user_timeout", "60000"},
};

tw_status tw_pg_check_name(const char *what, const char *name, tw_error *err) {
    if (!name || !name[0]) {
        return tw_fail(err, TW_BAD_VALUE, "the name of the %s is empty", what);
    }
    if (strlen(name) > TW_PG_NAME_BYTES) {
        return tw_fail(err, TW_OVER_LIMIT, "a name in Postgres has at most %d bytes, unlike that of the %s '%s'",
                       TW_PG_NAME_BYTES, what, name);
    }
    return TW_OK;
}

/* As for libpq, the last that is not empty counts. */
static const char *value_of(const tw_pg_place *place, const char *keyword, const char *otherwise) {
    for (size_t at = 0; place->keywords[at]; at++) {
        otherwise = strcmp(place->keywords[at], keyword) == 0 && place->values[at][0] ? place->values[at] : otherwise;
    }
    return otherwise;
}

static tw_status add_settings(tw_pg_place *place, size_t *count, const tw_postgres_setting *settings,
                              size_t setting_count, tw_arena *arena) {
    for (const tw_postgres_setting *each = settings; each < settings + setting_count; each++, ++*count) {
        place->keywords[*count] = tw_arena_copy_text(arena, each->keyword);
        place->values[*count] = tw_arena_copy_text(arena, each->value);
        TW_TRY_ALLOC(place->keywords[*count] && place->values[*count]);
    }
    return TW_OK;
}

static tw_status write_names(tw_pg_place *place, tw_buffer *text, tw_arena *arena) {
    TW_TRY(tw_sql_add_name(text, "", place->schema_name));
    TW_TRY(tw_sql_add_name(text, ".", place->table_name));
    place->quoted_name = tw_arena_copy_text(arena, text->data);
    text->size = 0;
    const char *port = value_of(place, "port", "");
    const char *name = value_of(place, "dbname", "");
    TW_TRY(tw_buffer_print(text, "postgres://%s%s%s/%s", value_of(place, "host", value_of(place, "hostaddr", "")),
                           port[0] ? ":" : "", port, name));
    place->address = tw_arena_copy_text(arena, text->data);
    return place->quoted_name && place->address ? TW_OK : TW_OUT_OF_MEMORY;
}

static tw_status check_settings(tw_pg_place *place, tw_error *err) {
    /* It would be taken for a name, and its password would reach messages. */
    const char *name = value_of(place, "dbname", "");
    if (strstr(name, "://") || strstr(name, "password=")) {
        return tw_fail(err, TW_BAD_VALUE, "dbname is a database's name. Give a connection string's parts as settings");
    }
    const char *timeout = value_of(place, "connect_timeout", "0");
    int64_t seconds = 0;
    if (!tw_parse_int((tw_bytes){timeout, strlen(timeout)}, &seconds)) {
        return tw_fail(err, TW_BAD_VALUE, "connect_timeout is a whole number of seconds, unlike '%s'", timeout);
    }
    place->connect_timeout_ms = (uint64_t)TW_MIN(TW_MAX(seconds, 0), INT32_MAX) * 1000;
    return TW_OK;
}

tw_status tw_pg_place_init(tw_pg_place *place, const tw_postgres_database *database, const char *table_name,
                           tw_arena *arena, tw_error *err) {
    TW_TRY(tw_pg_check_name("schema", database->schema_name, err));
    TW_TRY(tw_pg_check_name("table", table_name, err));
    size_t room = TW_COUNT_OF(DEFAULTS) + database->setting_count + 3;
    *place = (tw_pg_place){.keywords = TW_ZEROS(arena, const char *, room),
                           .values = TW_ZEROS(arena, const char *, room),
                           .schema_name = tw_arena_copy_text(arena, database->schema_name),
                           .table_name = tw_arena_copy_text(arena, table_name)};
    TW_TRY_ALLOC(place->keywords && place->values && place->schema_name && place->table_name);
    size_t count = 0;
    TW_TRY(add_settings(place, &count, &(tw_postgres_setting){"replication", "database"}, 1, arena));
    TW_TRY(add_settings(place, &count, DEFAULTS, TW_COUNT_OF(DEFAULTS), arena));
    TW_TRY(add_settings(place, &count, database->settings, database->setting_count, arena));
    TW_TRY(add_settings(place, &count, &(tw_postgres_setting){"client_encoding", "UTF8"}, 1, arena));
    TW_TRY(check_settings(place, err));
    tw_buffer text = tw_buffer_make(arena->memory);
    tw_status status = write_names(place, &text, arena);
    tw_buffer_free(&text);
    return status;
}

tw_status tw_pg_blame(const tw_pg_place *place, const char *verb, tw_status status, tw_error *err) {
    if (status == TW_OK || status == TW_CANCELLED) {
        return status;
    }
    tw_error cause = *err;
    tw_error_complete(&cause, status);
    return tw_fail(err, status, "cannot %s table '%s.%s' of %s: %s", verb, place->schema_name, place->table_name,
                   place->address, cause.message);
}
