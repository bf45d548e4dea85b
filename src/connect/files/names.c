#include "connect/files/names.h"

#include <fnmatch.h>
#include <string.h>

#include "base/error.h"

bool tw_name_matches(const char *glob, const char *name) { return fnmatch(glob, name, FNM_NOESCAPE) == 0; }

/* Most names fail on their first or last byte, which saves most of the time of listing a large folder. */
static bool matches_any(const char *const *globs, size_t count, const char *name) {
    size_t size = strlen(name);
    for (size_t index = 0; size > 0 && index < count; index++) {
        const char *glob = globs[index];
        char last = glob[strlen(glob) - 1];
        if ((glob[0] == '*' || glob[0] == name[0]) && (last == name[size - 1] || strchr("*?]", last)) &&
            tw_name_matches(glob, name)) {
            return true;
        }
    }
    return false;
}

bool tw_is_editor_name(const char *name) {
    static const char *const globs[] = {
        ".*.sw[a-px]",      /* vim, nano */
        "*~",               /* vim, nano, Emacs */
        ".#*",              /* Emacs */
        "#*#",              /* Emacs */
        ".~lock.*#",        /* LibreOffice */
        "~$*",              /* Microsoft Office */
        ".*.kate-swp",      /* Kate */
        ".goutputstream-*", /* gedit */
        "*___jb_???___",    /* JetBrains */
        ".*.thalweg",       /* Our own drafts. */
    };
    return matches_any(globs, TW_COUNT_OF(globs), name);
}

bool tw_is_staging_name(const char *name) {
    static const char *const globs[] = {
        "4913",           /* vim's test of whether it can write */
        "sed??????",      /* sed -i */
        "tmp????????",    /* Python's tempfile */
        "tmp.??????????", /* mktemp */
        ".*.??????",      /* rsync */
        "*.tmp",          "*.tmp.*", "*.temp", "*.part", "*.crdownload",
    };
    return matches_any(globs, TW_COUNT_OF(globs), name);
}

bool tw_is_part_name(const char *name) {
    static const char start[] = "part-";
    size_t digit_count = strncmp(name, start, strlen(start)) == 0 ? strspn(name + strlen(start), "0123456789") : 0;
    return digit_count > 0 && strcmp(name + strlen(start) + digit_count, ".parquet") == 0;
}
