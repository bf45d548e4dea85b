#include "connect/files/tree.h"

#include "base/rejection.h"

#include <stdlib.h>

#include "base/hash.h"

/* Nodes */

static uint64_t key_of(const tw_path_node *folder, const char *name) {
    return tw_hash_add(tw_hash_bytes(name, strlen(name)), (uintptr_t)folder);
}

static tw_path_node *child_at(tw_link *link) { return TW_OWNER_OF(link, tw_path_node, sibling); }

static size_t node_bytes(const char *path) { return sizeof(tw_path_node) + strlen(path) + 1; }

static tw_path_node *new_node(tw_tree *tree, const char *path) {
    tw_path_node *node = tw_alloc_zeros(tree->nodes.memory, node_bytes(path));
    if (node) {
        memcpy(node->path, path, strlen(path) + 1);
        tw_list_init(&node->children);
    }
    return node;
}

static void free_subtree(tw_tree *tree, tw_path_node *node) {
    for (tw_link *link = node->children.next, *next = NULL; link != &node->children; link = next) {
        next = link->next;
        free_subtree(tree, child_at(link));
    }
    tw_free(tree->nodes.memory, node, node_bytes(node->path));
}

/* Its path is in `tree->path`. */
static tw_status add_child(tw_tree *tree, tw_path_node *folder, const char *name, tw_path_node **out) {
    tw_path_node *node = new_node(tree, tree->path.data);
    TW_TRY_ALLOC(node);
    if (tw_lookup_add(&tree->nodes, &node->by_path, key_of(folder, name)) != TW_OK) {
        free_subtree(tree, node);
        return TW_OUT_OF_MEMORY;
    }
    node->parent = folder;
    node->name_start = (uint32_t)(tree->path.size - strlen(name));
    tw_list_add(&folder->children, &node->sibling);
    *out = node;
    return TW_OK;
}

tw_path_node *tw_tree_find(const tw_tree *tree, const tw_path_node *folder, const char *name) {
    uint64_t key = key_of(folder, name);
    for (tw_lookup_entry *entry = NULL; (entry = tw_lookup_next(&tree->nodes, key, entry));) {
        tw_path_node *node = TW_OWNER_OF(entry, tw_path_node, by_path);
        if (node->parent == folder && strcmp(tw_node_name(node), name) == 0) {
            return node;
        }
    }
    return NULL;
}

void tw_tree_release(tw_tree *tree, tw_path_node *node) {
    node->hold_count--;
    while (node->kind == TW_PATH_ABSENT && !node->is_link && !node->hold_count && tw_list_is_empty(&node->children)) {
        tw_path_node *parent = node->parent;
        tw_list_remove(&node->sibling);
        tw_lookup_remove(&tree->nodes, &node->by_path);
        tw_free(tree->nodes.memory, node, node_bytes(node->path));
        TW_ASSERT(parent); /* The root stays. */
        node = parent;
    }
}

static void lose_unlisted_children(tw_tree *tree, tw_path_node *folder) {
    for (tw_link *link = folder->children.next, *next = NULL; link != &folder->children; link = next) {
        next = link->next;
        tw_path_node *child = child_at(link);
        bool stays = child->is_in_listing && folder->kind == TW_PATH_FOLDER;
        child->is_in_listing = false;
        if (!stays) {
            tw_tree_lose(tree, child);
        }
    }
}

void tw_tree_lose(tw_tree *tree, tw_path_node *node) {
    if (node->kind == TW_PATH_ABSENT && !node->is_link) {
        return;
    }
    tw_tree_hold(node);
    node->kind = TW_PATH_ABSENT;
    node->is_link = false;
    lose_unlisted_children(tree, node);
    if (tree->listener.on_lost) {
        tree->listener.on_lost(tree->listener.context, node);
    }
    tw_tree_release(tree, node);
}

tw_status tw_tree_init(tw_tree *tree, tw_memory *memory) {
    tree->nodes.memory = memory;
    tree->path = tw_buffer_make(memory);
    tree->root = new_node(tree, tree->pattern->root);
    TW_TRY_ALLOC(tree->root);
    tree->root->kind = TW_PATH_FOLDER;
    tree->root->parts = tw_pattern_start(tree->pattern);
    return TW_OK;
}

void tw_tree_free(tw_tree *tree) {
    if (tree->root) {
        free_subtree(tree, tree->root);
    }
    tree->root = NULL;
    tw_lookup_free(&tree->nodes);
    tw_buffer_free(&tree->path);
}

/* Looking at the disk */

static tw_status report_unreadable(tw_tree *tree, const char *path, tw_error *err) {
    tw_status status = tw_fail_errno(err, "cannot read %s", path);
    tw_error_set_origin(err, tree->origin);
    tw_rejection malformed = tw_malformed_file(tree->label, path);
    TW_TRY(tree->workers ? tw_workers_reject(tree->workers, NULL, err, &malformed) : status);
    err->status = TW_OK;
    return TW_OK;
}

/* Leaves the result in `tree->path`. */
static tw_status join_path(tw_tree *tree, const tw_path_node *folder, const char *name) {
    tree->path.size = 0;
    TW_TRY(tw_buffer_append(&tree->path, folder->path, strlen(folder->path)));
    TW_TRY(tw_buffer_append(&tree->path, "/", folder->parent ? 1 : 0));
    TW_TRY(tw_buffer_append(&tree->path, name, strlen(name) + 1));
    tree->path.size--;
    return TW_OK;
}

/* Coming to a folder again is a loop only if the same parts are left to match: `a/../a` is none. */
static bool is_loop(const tw_path_node *folder, const tw_stamp *stamp, tw_part_set parts) {
    while (folder && !(folder->device == stamp->device && folder->inode == stamp->inode && folder->parts == parts)) {
        folder = folder->parent;
    }
    return folder != NULL;
}

static tw_status list_folder(tw_tree *tree, tw_path_node *folder, uint32_t list_depth, tw_error *err);

typedef struct {
    tw_stamp stamp;
    tw_part_set parts;
    bool is_link;
} sighting;

static tw_status update_node(tw_tree *tree, tw_path_node *node, const sighting *seen, uint32_t list_depth,
                             tw_error *err) {
    bool is_new = node->kind != seen->stamp.kind || node->device != seen->stamp.device ||
                  node->inode != seen->stamp.inode || node->parts != seen->parts;
    if (node->kind != seen->stamp.kind || node->is_link != seen->is_link) {
        tw_tree_lose(tree, node);
        is_new = true;
    }
    node->kind = seen->stamp.kind;
    node->is_link = seen->is_link;
    node->has_other_names = seen->stamp.has_other_names;
    node->device = seen->stamp.device;
    node->inode = seen->stamp.inode;
    node->parts = seen->parts;
    if (node->kind == TW_PATH_FOLDER) {
        return is_new || list_depth ? list_folder(tree, node, is_new ? UINT32_MAX : list_depth - 1, err) : TW_OK;
    }
    return node->kind == TW_PATH_FILE || node->is_link ? tree->listener.on_seen(tree->listener.context, node) : TW_OK;
}

typedef struct {
    const char *name;
    bool is_file; /* Known to be, which saves asking. */
    bool is_listed;
} folder_entry;

static tw_status visit(tw_tree *tree, tw_path_node *folder, folder_entry entry, uint32_t list_depth, tw_error *err) {
    tw_match match = tw_pattern_match(tree->pattern, folder->parts, folder->literal_parts, entry.name);
    sighting seen = {.stamp.kind = entry.is_file ? TW_PATH_FILE : TW_PATH_ABSENT, .parts = match.parts};
    TW_TRY(join_path(tree, folder, entry.name));
    if (match.parts && !entry.is_file && !tw_path_stamp(tree->path.data, &seen.stamp, &seen.is_link)) {
        TW_TRY(report_unreadable(tree, tree->path.data, err));
    }
    bool is_wanted = seen.stamp.kind == TW_PATH_FILE
                         ? match.is_wanted
                         : seen.stamp.kind == TW_PATH_FOLDER && !is_loop(folder, &seen.stamp, match.parts);
    seen.stamp.kind = is_wanted ? seen.stamp.kind : TW_PATH_ABSENT;
    tw_path_node *node = tw_tree_find(tree, folder, entry.name);
    if (!node && !is_wanted && !seen.is_link) {
        return TW_OK;
    }
    if (!node) {
        TW_TRY(add_child(tree, folder, entry.name, &node));
    }
    tw_tree_hold(node);
    node->is_in_listing = entry.is_listed;
    tw_status status = update_node(tree, node, &seen, list_depth, err);
    tw_tree_release(tree, node);
    return status;
}

typedef struct {
    tw_arena names;
    tw_buffer entries;
    size_t room; /* Wraps round if it starts at 0. */
    tw_status status;
} listing;

static bool add_entry(void *context, const char *name, bool is_file) {
    listing *self = context;
    folder_entry entry = {tw_arena_copy_text(&self->names, name), is_file, true};
    self->status = entry.name ? tw_buffer_append(&self->entries, &entry, sizeof entry) : TW_OUT_OF_MEMORY;
    return self->status == TW_OK && --self->room > 0;
}

static int compare_entries(const void *left, const void *right) {
    return strcmp(((const folder_entry *)left)->name, ((const folder_entry *)right)->name);
}

/* A part with wildcards is a plain name where something has that very name. */
static tw_status find_literal_parts(tw_tree *tree, tw_path_node *folder) {
    const tw_pattern *pattern = tree->pattern;
    folder->literal_parts = pattern->literal_parts;
    for (uint32_t index = 0; index < pattern->part_count; index++) {
        if (folder->parts & tw_part(index) & ~(pattern->literal_parts | pattern->deep_parts)) {
            TW_TRY(join_path(tree, folder, pattern->parts[index]));
            tw_stamp stamp;
            if (tw_path_stamp(tree->path.data, &stamp, NULL) && stamp.kind != TW_PATH_ABSENT) {
                folder->literal_parts |= tw_part(index);
            }
        }
    }
    return TW_OK;
}

static tw_status visit_entries(tw_tree *tree, tw_path_node *folder, listing *found, uint32_t list_depth,
                               tw_error *err) {
    TW_TRY(find_literal_parts(tree, folder));
    /* A folder on the way to a plain name may be huge, or closed to listing. */
    if ((folder->parts & ~folder->literal_parts) == 0) {
        add_entry(found, tree->pattern->parts[__builtin_ctzll(folder->parts)], false);
    } else if (!tw_folder_list(tw_node_path(folder), add_entry, found)) {
        TW_TRY(report_unreadable(tree, tw_node_path(folder), err));
    }
    TW_TRY(found->status);
    folder_entry *entries = (folder_entry *)found->entries.data;
    size_t count = found->entries.size / sizeof *entries;
    if (count > 1) {
        qsort(entries, count, sizeof *entries, compare_entries);
    }
    for (size_t index = 0; index < count; index++) {
        TW_TRY(tree->workers ? tw_check_cancelled(tw_workers_lead(tree->workers)) : TW_OK);
        TW_TRY(visit(tree, folder, entries[index], list_depth, err));
    }
    lose_unlisted_children(tree, folder);
    return TW_OK;
}

/* The listener hears first, so a watch that it sets misses nothing that the listing does. */
static tw_status list_folder(tw_tree *tree, tw_path_node *folder, uint32_t list_depth, tw_error *err) {
    TW_TRY(tree->listener.on_seen(tree->listener.context, folder));
    listing found = {tw_arena_make(tree->nodes.memory), tw_buffer_make(tree->nodes.memory), tree->max_listed, TW_OK};
    tw_status status = visit_entries(tree, folder, &found, list_depth, err);
    tw_buffer_free(&found.entries);
    tw_arena_free(&found.names);
    return status;
}

tw_status tw_tree_refresh(tw_tree *tree, tw_path_node *node, uint32_t list_depth, tw_error *err) {
    if (node->parent) {
        folder_entry entry = {.name = tw_node_name(node)};
        return node->parent->kind == TW_PATH_FOLDER ? visit(tree, node->parent, entry, list_depth, err) : TW_OK;
    }
    sighting seen = {.parts = node->parts};
    if (!tw_path_stamp(tw_node_path(node), &seen.stamp, NULL)) {
        TW_TRY(report_unreadable(tree, tw_node_path(node), err));
    }
    seen.stamp.kind = TW_PATH_FOLDER;
    return update_node(tree, node, &seen, list_depth, err);
}

tw_status tw_tree_refresh_name(tw_tree *tree, tw_path_node *folder, const char *name, tw_error *err) {
    const tw_pattern *pattern = tree->pattern;
    for (uint32_t index = 0; index < pattern->part_count; index++) {
        if ((folder->parts & tw_part(index) & ~pattern->literal_parts) && strcmp(pattern->parts[index], name) == 0) {
            return list_folder(tree, folder, 0, err); /* The part's other matches come or go with this name. */
        }
    }
    return visit(tree, folder, (folder_entry){.name = name}, 0, err);
}
