#include "files/folder.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[PATH_MAX];

int enter_fresh_folder(void **state) {
    (void)snprintf(folder, sizeof folder, "%s/thalweg-test-XXXXXX", *state ? (const char *)*state : "/tmp");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

int leave_fresh_folder(void **state) {
    (void)state;
    int result = chdir("/");
    remove_all(folder);
    return result;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void remove_all(const char *path) { assert_int_equal(nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS), 0); }

static void make_parents(const char *path) {
    char parent[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        (void)snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        mkdir(parent, 0777);
    }
}

int open_to_write(const char *path, int flags) {
    make_parents(path);
    int file = open(path, O_WRONLY | O_CREAT | flags, 0666);
    if (file < 0) {
        fail_msg("cannot write %s", path);
        abort();
    }
    return file;
}

void write_text(int file, const char *text) { assert_int_equal(write(file, text, strlen(text)), strlen(text)); }

FILE *create_stream(const char *path) { return fdopen(open_to_write(path, O_TRUNC), "w"); }

static void write_and_close(int file, tw_bytes bytes) {
    assert_int_equal(write(file, bytes.data, bytes.size), bytes.size);
    close(file);
}

void write_bytes(const char *path, tw_bytes bytes) { write_and_close(open_to_write(path, O_TRUNC), bytes); }

void write_in_place(const char *path, const char *text) { write_bytes(path, bytes_of(text)); }

void append_to(const char *path, const char *text) { write_and_close(open_to_write(path, O_APPEND), bytes_of(text)); }

void replace_whole(const char *path, const char *text) {
    write_in_place("staged", text);
    make_parents(path);
    assert_int_equal(rename("staged", path), 0);
}

tw_bytes read_bytes(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    char *text = calloc(1, (size_t)status.st_size + 1);
    int file = open(path, O_RDONLY);
    assert_int_equal(read(file, text, (size_t)status.st_size), status.st_size);
    close(file);
    return (tw_bytes){text, (size_t)status.st_size};
}

char *read_all(const char *path) { return (char *)read_bytes(path).data; }
