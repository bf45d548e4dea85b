#include "connect/postgres/input.h"

#include "base/hash.h"

static tw_status find_columns(const tw_pg_input *input, tw_arena *arena, tw_pg_survey *out, tw_error *err) {
    out->columns = TW_ARRAY(arena, const tw_pg_column *, input->field_count);
    TW_TRY_ALLOC(out->columns);
    for (uint32_t index = 0; index < input->field_count; index++) {
        const tw_field *field = &input->fields[index];
        const tw_pg_column *column = out->columns[index] = tw_pg_column_called(&out->table, field->name);
        if (!column) {
            return tw_fail(err, TW_BAD_VALUE, "it has no column '%s', which the schema asks for", field->name);
        }
        if (!tw_pg_can_read(&column->type, field->type)) {
            return tw_fail(err, TW_BAD_TYPE, "its column '%s' is of type %s, which cannot be read as %s", field->name,
                           column->type.name, tw_type_name(field->type).text);
        }
        if (input->publication_name && column->is_computed) {
            return tw_fail(err, TW_BAD_VALUE,
                           "its column '%s' is generated, so the server does not send its changes. Compute it in the "
                           "pipeline",
                           field->name);
        }
        out->definition = tw_digest(out->definition, column->version);
    }
    return TW_OK;
}

/* Whether a change will say which row it is of. */
static tw_status check_identity(const tw_pg_input *input, const tw_pg_table *table, tw_error *err) {
    char identity = table->replica_identity;
    if (input->key.count == 0) {
        return identity == 'f' ? TW_OK
                               : tw_fail(err, TW_BAD_VALUE,
                                         "the schema has no key to tell which row a change is of. Mark the table's "
                                         "primary key with pw.column_definition(primary_key=True), or pass "
                                         "is_append_only=True, or give the table REPLICA IDENTITY FULL");
    }
    if (!table->key_is_primary && !table->key_is_identity) {
        return tw_fail(
            err, TW_BAD_VALUE,
            "the schema's primary key must have the columns of the table's, and that must not be DEFERRABLE");
    }
    if (identity == 'n' || (identity == 'i' && !table->key_is_identity)) {
        return tw_fail(err, TW_BAD_VALUE,
                       "its replica identity leaves its primary key out of changes. Run ALTER TABLE %s REPLICA "
                       "IDENTITY DEFAULT",
                       input->place.quoted_name);
    }
    return TW_OK;
}

enum {
    WAL_LEVEL,
    HAS_PUBLICATION,
    HAS_TABLE,
    HAS_FILTER,
    MISSING_COLUMN,
    VERSIONS,
    INSERTS,
    UPDATES,
    DELETES,
    TRUNCATES
};

/* Older servers lack some columns of pg_publication_tables, hence the JSON. */
static tw_status ask_about_publication(tw_pg_connection *connection, const tw_pg_input *input, uint32_t table_oid,
                                       tw_error *err) {
    tw_buffer *sql = &connection->sql;
    TW_TRY(tw_buffer_print(sql, "SELECT current_setting('wal_level'), p.oid IS NOT NULL, t.pubname IS NOT NULL,"
                                " to_jsonb(t) ->> 'rowfilter' IS NOT NULL, (SELECT min(name) FROM unnest(ARRAY["));
    for (uint32_t index = 0; index < input->field_count; index++) {
        TW_TRY(tw_pg_add_text(sql, index ? ", " : "", input->fields[index].name));
    }
    TW_TRY(tw_buffer_print(
        sql,
        "]) AS name WHERE NOT to_jsonb(t) -> 'attnames' ? name),"
        " concat(p.oid, ' ', p.xmin, ' ', (SELECT oid FROM pg_publication_rel WHERE prpubid = p.oid AND prrelid = %u),"
        " ' ', (SELECT array_agg(relfilenode ORDER BY oid) FROM pg_partition_tree(%u) JOIN pg_class ON oid = relid"
        " WHERE level > 0)), pubinsert, pubupdate, pubdelete, pubtruncate",
        table_oid, table_oid));
    TW_TRY(tw_pg_add_text(
        sql, " FROM (SELECT) AS one LEFT JOIN pg_publication AS p ON pubname = ", input->publication_name));
    TW_TRY(tw_pg_add_text(sql, " LEFT JOIN pg_publication_tables AS t ON t.pubname = p.pubname AND schemaname = ",
                          input->place.schema_name));
    TW_TRY(tw_pg_add_text(sql, " AND tablename = ", input->place.table_name));
    return tw_pg_run(connection, err);
}

static tw_status check_publication(const tw_pg_connection *answer, const tw_pg_input *input, const tw_pg_table *table,
                                   tw_error *err) {
    static const char *const operations[] = {"insert", "update", "delete", "truncate"};
    const char *name = input->publication_name;
    if (strcmp(tw_pg_text_at(answer, 0, WAL_LEVEL), "logical") != 0) {
        return tw_fail(err, TW_BAD_VALUE, "the server's wal_level is %s. Set it to logical, and restart the server",
                       tw_pg_text_at(answer, 0, WAL_LEVEL));
    }
    if (!tw_pg_bool_at(answer, 0, HAS_PUBLICATION)) {
        return tw_fail(err, TW_BAD_VALUE, "there is no publication '%s'. Run CREATE PUBLICATION \"%s\" FOR TABLE %s",
                       name, name, input->place.quoted_name);
    }
    if (!tw_pg_bool_at(answer, 0, HAS_TABLE)) {
        return tw_fail(
            err, TW_BAD_VALUE, "it is not in the publication '%s'. Run ALTER PUBLICATION \"%s\" ADD TABLE %s%s", name,
            name, input->place.quoted_name, table->kind == 'p' ? ", and SET (publish_via_partition_root = true)" : "");
    }
    if (tw_pg_bool_at(answer, 0, HAS_FILTER)) {
        return tw_fail(err, TW_BAD_VALUE, "the publication '%s' has only some of its rows. Use one with no WHERE",
                       name);
    }
    if (tw_pg_text_at(answer, 0, MISSING_COLUMN)[0]) {
        return tw_fail(err, TW_BAD_VALUE, "the publication '%s' leaves out its column '%s'", name,
                       tw_pg_text_at(answer, 0, MISSING_COLUMN));
    }
    for (int column = INSERTS; column <= (input->is_append_only ? INSERTS : TRUNCATES); column++) {
        if (!tw_pg_bool_at(answer, 0, column)) {
            return tw_fail(err, TW_BAD_VALUE,
                           "the publication '%s' leaves out %s, so rows would go stale. Run ALTER PUBLICATION \"%s\" "
                           "SET (publish = 'insert, update, delete, truncate')",
                           name, operations[column - INSERTS], name);
        }
    }
    return TW_OK;
}

static tw_status survey_changes(tw_pg_connection *connection, const tw_pg_input *input, tw_pg_survey *out,
                                tw_error *err) {
    if (!tw_pg_is_table(&out->table)) {
        return tw_fail(err, TW_BAD_VALUE, "only a table can be followed. Read a view with mode=\"static\"");
    }
    TW_TRY(ask_about_publication(connection, input, out->table.oid, err));
    TW_TRY(check_publication(connection, input, &out->table, err));
    const char *versions = tw_pg_text_at(connection, 0, VERSIONS);
    out->definition = tw_digest(tw_digest(out->definition, out->table.oid), tw_hash_bytes(versions, strlen(versions)));
    out->publishes_removals = tw_pg_bool_at(connection, 0, DELETES) && tw_pg_bool_at(connection, 0, TRUNCATES);
    return input->is_append_only ? TW_OK : check_identity(input, &out->table, err);
}

tw_status tw_pg_survey_input(tw_pg_connection *connection, const tw_pg_input *input, tw_arena *arena, tw_pg_survey *out,
                             tw_error *err) {
    *out = (tw_pg_survey){0};
    TW_TRY(tw_pg_look_up(connection, input->fields, input->key, arena, &out->table, err));
    /* Tables, partitioned ones, views, materialised ones, and foreign tables. */
    if (!out->table.oid || !strchr("rpvmf", out->table.kind)) {
        return tw_fail(err, TW_BAD_VALUE, "there is no such table");
    }
    if (!out->table.may_select) {
        return tw_fail(err, TW_BAD_VALUE, "the user needs the right to SELECT");
    }
    TW_TRY(find_columns(input, arena, out, err));
    return input->publication_name ? survey_changes(connection, input, out, err) : TW_OK;
}
