#include "connect/files/pattern.h"

#include <string.h>

#include "connect/files/names.h"

tw_status tw_pattern_parse(const char *path, const char *name_pattern, tw_arena *arena, tw_pattern *pattern,
                           tw_error *err) {
    if (!path || !path[0]) {
        return tw_fail(err, TW_BAD_VALUE, "the path to read is empty");
    }
    *pattern = (tw_pattern){.root = path[0] == '/' ? "/" : "", .wants_only_folders = path[strlen(path) - 1] == '/'};
    pattern->name_pattern = tw_arena_copy_text(arena, name_pattern ? name_pattern : "*");
    char *rest = tw_arena_copy_text(arena, path);
    TW_TRY_ALLOC(rest && pattern->name_pattern);
    while (rest) {
        const char *part = strsep(&rest, "/");
        if (!part[0] || (pattern->part_count == 0 && strcmp(part, ".") == 0)) {
            continue;
        }
        if (pattern->part_count == TW_MAX_PATH_PARTS) {
            return tw_fail(err, TW_OVER_LIMIT, "the path has more than %d parts: %s", TW_MAX_PATH_PARTS, path);
        }
        pattern->literal_parts |= strpbrk(part, "*?[") ? 0 : tw_part(pattern->part_count);
        pattern->deep_parts |= strcmp(part, "**") == 0 ? tw_part(pattern->part_count) : 0;
        pattern->parts[pattern->part_count++] = part;
    }
    return TW_OK;
}

/* `**` may stand for no folder at all. */
static tw_part_set skip_deep_parts(const tw_pattern *pattern, tw_part_set parts) {
    for (tw_part_set added = parts; added; parts |= added) {
        added = (added & pattern->deep_parts) << 1;
    }
    return parts;
}

tw_part_set tw_pattern_start(const tw_pattern *pattern) { return skip_deep_parts(pattern, tw_part(0)); }

bool tw_pattern_wants_files(const tw_pattern *pattern, tw_part_set parts) {
    return parts >= tw_part(pattern->part_count) >> 1;
}

/* An editor's file is wanted only by a glob that spells out its kind, such as `*~`. */
static bool is_data(const tw_pattern *pattern, const char *glob, const char *name) {
    bool is_marker = pattern->skips_markers && (name[0] == '.' || name[0] == '_') && glob[0] != name[0];
    return !is_marker && (!tw_is_editor_name(name) || tw_is_editor_name(glob));
}

tw_match tw_pattern_match(const tw_pattern *pattern, tw_part_set parts, tw_part_set literal_parts, const char *name) {
    tw_match match = {.parts = parts & (pattern->deep_parts | tw_part(pattern->part_count))};
    if (parts & tw_part(pattern->part_count)) {
        match.is_wanted = tw_name_matches(pattern->name_pattern, name) && is_data(pattern, pattern->name_pattern, name);
    }
    for (tw_part_set left = parts & ~match.parts; left; left &= left - 1) {
        uint32_t index = (uint32_t)__builtin_ctzll(left);
        const char *part = pattern->parts[index];
        if (literal_parts & tw_part(index) ? strcmp(part, name) == 0 : tw_name_matches(part, name)) {
            match.parts |= tw_part(index + 1);
            match.is_wanted |=
                index + 1 == pattern->part_count && !pattern->wants_only_folders && is_data(pattern, part, name);
        }
    }
    match.parts = skip_deep_parts(pattern, match.parts);
    return match;
}
