/* folder.h: a fresh working folder for each test, and the ways in which programs change files. */
#ifndef TESTS_FILES_FOLDER_H
#define TESTS_FILES_FOLDER_H

#include <stdio.h>

#include "support.h"

int enter_fresh_folder(void **state);
int leave_fresh_folder(void **state);
#define folder_test(test) cmocka_unit_test_setup_teardown(test, enter_fresh_folder, leave_fresh_folder)
/* For a test that rewrites thousands of files, each of which ext4 would flush. */
#define memory_folder_test(test)                                                                                       \
    cmocka_unit_test_prestate_setup_teardown(test, enter_fresh_folder, leave_fresh_folder, "/dev/shm")

/* These make the folders on the way. */
void write_in_place(const char *path, const char *text);
void write_bytes(const char *path, tw_bytes bytes);
void replace_whole(const char *path, const char *text);
void append_to(const char *path, const char *text);
/* For a writer that takes its time. `flags` are added to O_WRONLY and O_CREAT. */
int open_to_write(const char *path, int flags);
void write_text(int file, const char *text);
FILE *create_stream(const char *path);

void remove_all(const char *path);
/* The caller frees what these give, which a zero byte follows. */
tw_bytes read_bytes(const char *path);
char *read_all(const char *path);

#endif
