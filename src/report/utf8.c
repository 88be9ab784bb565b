#include "report/utf8.h"

size_t utf8_decode(const char *text, size_t left, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *at = (const unsigned char *)text;
	size_t length = (size_t)__builtin_clz(~((uint32_t)*at << 24));
	*code = *at & 0x7f >> length;
	if (length < 2 || length > 4 || length > left)
		return length == 0;
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (at[i] & 0x3f);
	}
	return *code >= least[length] && *code <= 0x10ffff && !UTF16_IS_SURROGATE(*code) ? length
											 : 0;
}

size_t utf8_write(uint32_t code, char *out)
{
	int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	*out = (char)(following ? 0xff80U >> following | code >> 6 * following : code);
	for (int i = 1; i <= following; i++)
		out[i] = (char)(0x80 | (code >> 6 * (following - i) & 0x3f));
	return (size_t)following + 1;
}

uint32_t utf16_join(uint32_t high, uint32_t low)
{
	return high >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10
		       ? 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff))
		       : 0;
}
