/* cmocka, and what the unit tests add to it. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* cmocka does not declare that a failure never returns, which the analyzer needs to know. */
#define REQUIRE(condition, ...)                                                                    \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fail_msg(__VA_ARGS__);                                                     \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

#define assert_near(value, expected, tolerance)                                                    \
	REQUIRE(fabsl((long double)(value) - (expected)) <= (tolerance),                           \
		"%s is %.12Lg, not %.12Lg", #value, (long double)(value), (long double)(expected))

#define assert_contains(text, part)                                                                \
	do {                                                                                       \
		const char *text_ = (text) ?: "";                                                  \
		REQUIRE(strstr(text_, part), "'%s' is not in: %s", part, text_);                   \
	} while (0)

#define assert_succeeds(call)                                                                      \
	do {                                                                                       \
		struct tally_error *error_ = (call);                                               \
		REQUIRE(!error_, "%s", error_->cause);                                             \
	} while (0)
