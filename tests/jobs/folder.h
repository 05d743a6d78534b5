/* A new, empty working folder for each test. */
#ifndef LEAT_TESTS_JOBS_FOLDER_H
#define LEAT_TESTS_JOBS_FOLDER_H

#include "tests/support/test.h"

int folder_enter(void **state);
int folder_leave(void **state);

#define folder_test(test) cmocka_unit_test_setup_teardown(test, folder_enter, folder_leave)

/* Hidden ones too. */
size_t folder_entry_count(void);

void folder_write(const char *name, const void *bytes, size_t size_bytes);

/* The file's size, which must be below `capacity`. */
size_t folder_read(const char *name, void *bytes, size_t capacity);

#endif
