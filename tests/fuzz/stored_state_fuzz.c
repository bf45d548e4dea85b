/* An input chooses a stored folder, and lists damage to do to it. The next run must refuse it or give the right output.
 * What passes its checksum is trusted, so the damage is of the kinds that disks and people do, and forges none. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "files/folder.h"
#include "fuzz.h"
#include "persist/folder.h"
#include "persist/ledger.h"

enum { MAX_FILES = 16, MAX_HARMS = 8 };
enum { DROPS_HISTORY = 1, HAS_CHECKPOINTS = 2, CHANGES_PROGRAM = 4, VARIANTS = 8 };

typedef enum { FLIP, ZERO, CUT, CUT_END, EXTEND, MISPLACE, DELETE, REPLACE, RENUMBER, HARM_COUNT } harm;

/* Each harm is 6 bytes: what, the file, the place in 2, and two details. These leave a torn tail, or do nothing. */
static const tw_bytes SEEDS[] = {
    BYTES("\0"),
    BYTES("\3\3\0\0\0\1\0"),
    BYTES("\2\4\0\0\0\100\7\0\1\40\0\0\0"),
    BYTES("\4\3\0\0\0\1\0\1\2\0\2\0\0"),
    BYTES("\1\5\1\0\1\0\0\4\0\0\0\10\0"),
};

typedef struct {
    char path[64];
    tw_bytes contents;
} stored_file;

typedef struct {
    stored_file files[MAX_FILES]; /* The latest journal is the first. */
    size_t count;
    char *output;
} stored_folder;

static ledger settings_of(uint32_t variant) {
    return (ledger){.persistence = {.drops_history = variant & DROPS_HISTORY,
                                    .checkpoint_bytes = variant & HAS_CHECKPOINTS ? 1 : UINT64_MAX}};
}

static void store(uint32_t variant, stored_folder *out) {
    ledger settings = settings_of(variant);
    ledger_begin();
    for (int phase = 0; phase < LEDGER_PHASES - 1; phase++) {
        settings.is_cut_short = phase > 0 || !(variant & HAS_CHECKPOINTS);
        ledger_edit_prices(phase);
        assert_ok(ledger_run(&settings, phase, &(tw_error){0}));
        settings.persistence.checkpoint_bytes = UINT64_MAX;
    }
    ledger_edit_prices(LEDGER_PHASES - 1);
    glob_t found;
    assert_int_equal(glob(LEDGER_FOLDER "/*-*", 0, NULL, &found), 0);
    assert_in_range(found.gl_pathc, 2, MAX_FILES);
    for (; out->count < found.gl_pathc; out->count++) {
        stored_file *file = &out->files[out->count];
        (void)snprintf(file->path, sizeof file->path, "%s", found.gl_pathv[found.gl_pathc - 1 - out->count]);
        file->contents = read_bytes(file->path);
    }
    globfree(&found);
    out->output = read_all(LEDGER_OUTPUT);
}

static void restore(const stored_folder *folder) {
    remove_all(LEDGER_FOLDER);
    for (size_t index = 0; index < folder->count; index++) {
        write_bytes(folder->files[index].path, folder->files[index].contents);
    }
    write_in_place(LEDGER_OUTPUT, folder->output);
}

static void do_harm(const stored_folder *folder, tw_bytes *input) {
    harm kind = (harm)(take_choice(input) % HARM_COUNT);
    const char *path = folder->files[take_choice(input) % folder->count].path;
    size_t at = take_choice(input);
    at += (size_t)take_choice(input) << 8;
    uint8_t amount = take_choice(input);
    uint8_t detail = take_choice(input);
    tw_bytes other = folder->files[detail % folder->count].contents;
    FILE *file = fopen(path, "r+");
    if (!file) {
        return;
    }
    tw_bytes old = read_bytes(path);
    at %= old.size + 1;
    assert_int_equal(fseek(file, (long)(kind == EXTEND ? old.size : at), SEEK_SET), 0);
    if (kind == FLIP && at < old.size) {
        (void)fputc(old.data[at] ^ amount, file);
    } else if (kind == ZERO || kind == EXTEND) {
        for (size_t count = 0; count < amount; count++) {
            (void)fputc(kind == ZERO ? 0 : detail, file);
        }
    } else if (kind == MISPLACE) {
        size_t from = (size_t)(detail / folder->count) * TW_FILE_HEADER_BYTES % other.size;
        (void)fwrite(other.data + from, 1, TW_MIN((size_t)amount * 8, other.size - from), file);
    }
    (void)fclose(file);
    if (kind == CUT || kind == CUT_END) {
        write_bytes(path, (tw_bytes){old.data, kind == CUT ? at : old.size - TW_MIN(old.size, amount)});
    } else if (kind == REPLACE) {
        write_bytes(path, other);
    } else if (kind == RENUMBER) {
        char renumbered[sizeof folder->files->path];
        (void)snprintf(renumbered, sizeof renumbered, "%.*s%d", (int)strlen(path) - 1, path, amount % 10);
        assert_int_equal(rename(path, renumbered), 0);
    } else if (kind == DELETE) {
        remove_all(path);
    }
    free((char *)old.data);
}

static bool try_input(tw_bytes input) {
    static stored_folder folders[CHANGES_PROGRAM];
    for (uint32_t variant = 0; !folders[CHANGES_PROGRAM - 1].count; variant++) {
        store(variant, &folders[variant]);
    }
    uint32_t variant = take_choice(&input) % VARIANTS;
    const stored_folder *folder = &folders[variant % CHANGES_PROGRAM];
    restore(folder);
    for (int count = 0; count < MAX_HARMS && input.size; count++) {
        do_harm(folder, &input);
    }
    ledger settings = settings_of(variant);
    settings.is_changed = variant & CHANGES_PROGRAM;
    tw_error err;
    tw_status status = ledger_run(&settings, LEDGER_PHASES - 1, &err);
    if (status == TW_OK) {
        ledger_check_output();
    } else if (status != TW_BAD_STATE || !strstr(err.message, LEDGER_FOLDER)) {
        fail_msg("the refusal does not blame the folder: %s", err.message);
    }
    return status == TW_OK;
}

const fuzz_target target = {try_input, SEEDS, TW_COUNT_OF(SEEDS), 150};
