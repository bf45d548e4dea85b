#include "connect/files/overlap.h"

#include "base/os_place.h"
#include "connect/files/names.h"

typedef struct {
    const tw_pattern *pattern;
    bool is_watched;
    tw_place output;
    bool is_log_folder; /* The output is a folder of parts. */
} search;

/* A part with wildcards is also a plain name, once something has that name. */
static bool would_want(const search *self, const tw_path_node *folder, const char *name) {
    return tw_pattern_match(self->pattern, folder->parts, folder->literal_parts, name).is_wanted ||
           tw_pattern_match(self->pattern, folder->parts, ~(tw_part_set)0, name).is_wanted;
}

static bool is_at(const tw_path_node *folder, const tw_stamp *stamp) {
    return folder->device == stamp->device && folder->inode == stamp->inode;
}

/* The folder may be newer than the tree. */
static bool would_want_parts(const search *self, const tw_path_node *folder) {
    static const char name[] = "part-0.parquet";
    tw_part_set parts = tw_pattern_match(self->pattern, folder->parts, folder->literal_parts, self->output.name).parts;
    return is_at(folder, &self->output.file)
               ? would_want(self, folder, name)
               : is_at(folder, &self->output.folder) && tw_pattern_match(self->pattern, parts, 0, name).is_wanted;
}

static bool leads_to_output(const search *self, const tw_path_node *node) {
    if (self->is_log_folder) {
        return node->kind == TW_PATH_FILE && is_at(node->parent, &self->output.file) &&
               tw_is_part_name(tw_node_name(node));
    }
    bool is_read = node->kind == TW_PATH_FILE ||
                   (self->is_watched && node->is_link && would_want(self, node->parent, tw_node_name(node)));
    bool could = node->is_link || tw_place_may_have_name(&self->output, tw_node_name(node));
    tw_place place;
    return is_read && could && tw_path_place(node->path, &place) && tw_is_same_place(&place, &self->output);
}

/* The node that leads to the output, or the folder in which it would be found, or NULL. */
static const tw_path_node *find_output(const search *self, const tw_path_node *folder) {
    for (tw_link *link = folder->children.next; link != &folder->children; link = link->next) {
        const tw_path_node *node = TW_OWNER_OF(link, tw_path_node, sibling);
        const tw_path_node *below = node->kind == TW_PATH_FOLDER ? find_output(self, node) : NULL;
        if (below) {
            return below;
        }
        if (node->kind != TW_PATH_FOLDER && leads_to_output(self, node)) {
            return node;
        }
    }
    bool would_find = self->is_log_folder
                          ? would_want_parts(self, folder)
                          : is_at(folder, &self->output.folder) && would_want(self, folder, self->output.name);
    return self->is_watched && would_find ? folder : NULL;
}

tw_status tw_check_overlap(const tw_tree *tree, bool is_watched, const char *path, tw_error *err) {
    search self = {.pattern = tree->pattern, .is_watched = is_watched};
    bool could_be_read = tw_path_place(path, &self.output) &&
                         (self.output.file.kind == TW_PATH_FILE || self.output.file.kind == TW_PATH_FOLDER ||
                          (is_watched && self.output.file.kind == TW_PATH_ABSENT));
    self.is_log_folder = self.output.file.kind == TW_PATH_FOLDER;
    const tw_path_node *found = could_be_read ? find_output(&self, tree->root) : NULL;
    if (!found) {
        return TW_OK;
    }
    const char *origin = tree->origin && tree->origin[0] ? tree->origin : "an unnamed place";
    const char *advice = "Write to another folder, or narrow the source's path";
    if (found->kind == TW_PATH_FILE) {
        return tw_fail(err, TW_BAD_VALUE, "cannot write to %s: it is also an input, read as %s by the source at %s. %s",
                       path, found->path, origin, advice);
    }
    return tw_fail(err, TW_BAD_VALUE,
                   "cannot write to %s: the source at %s would read it back, so the run would feed on itself. %s", path,
                   origin, advice);
}
