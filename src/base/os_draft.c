#include "base/os_draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char text[TW_NAME_BYTES + sizeof "..thalweg"];
} draft_name;

/* Sources pass over such a name. */
static draft_name draft_of(const char *name) {
    draft_name draft;
    (void)snprintf(draft.text, sizeof draft.text, ".%s.thalweg", name);
    return draft;
}

int tw_draft_create(int folder, const char *name) {
    draft_name draft = draft_of(name);
    struct stat old;
    bool replaces = fstatat(folder, name, &old, 0) == 0;
    if (!tw_remove_in(folder, draft.text)) {
        return -1;
    }
    int file = openat(folder, draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
    if (file >= 0 && replaces) {
        /* The old permissions are safe only for the old group. */
        bool has_group = fchown(file, (uid_t)-1, old.st_gid) == 0;
        fchmod(file, old.st_mode & (has_group ? 0777 : 0707));
    }
    return file;
}

bool tw_draft_publish(int folder, const char *name, bool may_be_gone) {
    return (tw_rename_in(folder, draft_of(name).text, name) || (may_be_gone && errno == ENOENT)) && tw_sync(folder);
}

void tw_draft_remove(int folder, const char *name) { unlinkat(folder, draft_of(name).text, 0); }
