/* A folder that stands in for the machine's sysfs and procfs, empty at the start of each test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/error.h"

#define TREE_TEST(test) cmocka_unit_test_setup_teardown(test, tree_plant, tree_fell)

int tree_plant(void **state);
int tree_fell(void **state);

/* Lives as long as the tree. */
extern struct arena tree_arena;

/* These make the folders on the way. */
PRINTF_LIKE(2, 3) void tree_file(const char *content, const char *path_format, ...);
PRINTF_LIKE(2, 3) void tree_link(const char *target, const char *path_format, ...);

/* Opening what starts with @prefix fails with @number. */
void tree_refuse(const char *prefix, int number);

void assert_succeeds(struct tally_error *error);
void assert_contains(const char *text, const char *part);
