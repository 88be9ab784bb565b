/* The C library converts UTF-8 only in such a locale, or by modules that a static program lacks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The length of the character at @text, of which @left bytes are there; or 0 if it is none. */
size_t utf8_decode(const char *text, size_t left, uint32_t *code);

/* Writes one to four bytes, and gives their number. */
size_t utf8_write(uint32_t code, char *out);

/* What the surrogates of UTF-16 stand for; or 0 if these two are no pair. */
uint32_t utf16_join(uint32_t high, uint32_t low);

#define UTF16_IS_SURROGATE(code) ((code) >= 0xd800 && (code) <= 0xdfff)
