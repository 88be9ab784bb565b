/*
 * A table as Go 1.VERSION writes it, where VERSION is 16, 18 or 20, for those that are not
 * installed. It describes main.first at 0x1000, and main.outer from 0x1010 to 0x1040, which has
 * main.inner inlined from 0x1020 to 0x1030.
 */
#define TEXT 0x1000
#if VERSION < 18
#define FIELD .quad
#define BASE TEXT
#else
#define FIELD .long
#define BASE 0
#endif
#if VERSION < 18
#define MAGIC 0xfffffffa
#elif VERSION < 20
#define MAGIC 0xfffffff0
#else
#define MAGIC 0xfffffff1
#endif

	.section .go.buildinfo, "a"
	.byte 0

	.data
	.balign 8
header:
	.long MAGIC
	.byte 0, 0, 1, 8
	.quad 2, 2, 0, 0, 0, 0, 0, 0
names:
	.asciz "main.first"
outer_name:
	.asciz "main.outer"
inner_name:
	.asciz "main.inner"
files:
	.asciz "outer.go"
inner_file:
	.asciz "inner.go"

	/* Twice the rise of a value, or twice its fall less one; and then a length. */
values:
	.byte 0
file_values:
	.byte 2, 16, 2, 16, 1, 16, 0
line_values:
	.byte 22, 8, 2, 8, 0xfa, 0x02, 16, 0xf7, 0x02, 16, 0 /* 10, 11, 200 and 12 */
index_values:
	.byte 0, 16, 2, 16, 1, 16, 0

	.balign 8
units:
	.long -1, 0, inner_file - files, -1

.macro function start, name, inlines
	.balign 8
	FIELD BASE + \start
	.long \name - names, 0, 0, 0, file_values - values, line_values - values, 3 * \inlines, 1
#if VERSION >= 20
	.long 9
#endif
	.byte 0, 0, 0, 4 * \inlines
.endm

functions:
	FIELD BASE, first - functions, BASE + 0x10, outer - functions, BASE + 0x40
	.balign 8
first:
	function 0, names, 0
	.balign 8
outer:
	function 0x10, outer_name, 1
	.long 0, 0, index_values - values
#if VERSION < 18
	.balign 8
	.quad 0, 0, 0, tree
#else
	.long -1, -1, -1, tree - function_data
#endif

function_data:
	.quad 0
tree:
#if VERSION < 20
	.long 0xffff, 0, 11, inner_name - names, 8
#else
	.long 0, inner_name - names, 8, 199
#endif

	.balign 8
module:
	.quad header, names, 0, 0, units, 0, 0, files, 0, 0, values, 0, 0, functions, 0, 0
	.quad functions, 3, 3, 0, TEXT, TEXT + 0x40, TEXT
#if VERSION >= 20
	.quad 0, 0
#endif
	.rept 15
	.quad header
	.endr
	.quad function_data
