/* A temporary folder for one test. */
#ifndef LEAT_TESTS_SUPPORT_FOLDER_H
#define LEAT_TESTS_SUPPORT_FOLDER_H

#include "base/text.h"

/* cmocka fixtures. The first makes the folder the current one, and its path the state; the second
 * removes all that is in it. */
int folder_setup(void **state);
int folder_teardown(void **state);

#define folder_test(test) cmocka_unit_test_setup_teardown(test, folder_setup, folder_teardown)

leat_phrase folder_path(const char *folder, const char *name);

/* Writes the file `name`, making the folders on the way to it, and gives its path. */
leat_phrase folder_write(const char *folder, const char *name, const char *text);

void folder_write_bytes(const char *path, const void *bytes, size_t size_bytes);

/* Gives the file's size, which must be below `capacity`. */
size_t folder_read_bytes(const char *path, void *bytes, size_t capacity);

/* In the current folder, hidden ones too. */
size_t folder_entry_count(void);

#endif
