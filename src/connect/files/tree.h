/* tree.h: the files that a pattern matches and the folders that lead to them, as last seen on disk.
 *
 * A node stands for a path, whatever is there. One that is held outlasts its file, so whoever holds it sees a file that
 * goes and comes back as one that changed. */
#ifndef TW_CONNECT_FILES_TREE_H
#define TW_CONNECT_FILES_TREE_H

#include "base/buffer.h"
#include "base/os_file.h"
#include "base/workers.h"
#include "connect/files/list.h"
#include "connect/files/lookup.h"
#include "connect/files/pattern.h"

typedef struct tw_path_node tw_path_node;
struct tw_path_node {
    tw_path_node *parent;
    tw_link children, sibling;
    tw_lookup_entry by_path;
    tw_part_set parts, literal_parts; /* These four are a folder's. */
    uint64_t device, inode;
    tw_path_kind kind; /* Whatever the pattern does not want is absent. */
    uint32_t hold_count;
    uint32_t name_start;
    bool is_link;
    bool has_other_names; /* Known only if the file did not come from a listing. */
    bool is_in_listing;

    /* These belong to the watcher. */
    tw_lookup_entry by_watch; /* Its key is 0 if there is no watch. */
    tw_link polled;
    bool is_blind; /* Its watch, if it has one, misses changes. */
    struct tw_watched_file *file;

    char path[]; /* Empty for the working folder. */
};

/* Neither call may change the tree, other than by holding the node. */
typedef struct {
    /* A file is there; a folder is, and is about to be listed; or a link is, whatever it leads to. */
    tw_status (*on_seen)(void *context, tw_path_node *node);
    /* What was there is no longer. May be NULL. */
    void (*on_lost)(void *context, tw_path_node *node);
    void *context;
} tw_tree_listener;

typedef struct {
    const tw_pattern *pattern;
    tw_tree_listener listener;
    tw_workers *workers; /* Decides whether a path that cannot be read ends the run. If NULL, it does. */
    const char *origin, *label;
    size_t max_listed; /* For a sample: the most names to take from one folder. 0 for all. */
    tw_path_node *root;
    tw_lookup nodes;
    tw_buffer path;
} tw_tree;

/* The caller has set the first five fields and zeroed the rest. Looks at nothing yet. Needs tw_tree_free() even if it
 * fails. */
TW_MUST_CHECK tw_status tw_tree_init(tw_tree *tree, tw_memory *memory);
/* Also takes a tree that is all zeros. */
void tw_tree_free(tw_tree *tree);

/* Looks at a node again, which may free it. A folder is listed if it is new or `list_depth` is above 0, and so on down.
 * Names are visited in order. */
TW_MUST_CHECK tw_status tw_tree_refresh(tw_tree *tree, tw_path_node *node, uint32_t list_depth, tw_error *err);
/* The same for a name in a folder, which need not have a node. */
TW_MUST_CHECK tw_status tw_tree_refresh_name(tw_tree *tree, tw_path_node *folder, const char *name, tw_error *err);
/* Marks a node and all below it absent, which may free them. */
void tw_tree_lose(tw_tree *tree, tw_path_node *node);

/* NULL if it has no node. */
tw_path_node *tw_tree_find(const tw_tree *tree, const tw_path_node *folder, const char *name);
static inline void tw_tree_hold(tw_path_node *node) { node->hold_count++; }
/* May free the node. */
void tw_tree_release(tw_tree *tree, tw_path_node *node);

/* The path as the system takes it. */
static inline const char *tw_node_path(const tw_path_node *node) { return node->path[0] ? node->path : "."; }
static inline const char *tw_node_name(const tw_path_node *node) { return node->path + node->name_start; }

#endif
