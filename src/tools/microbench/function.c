/* A kernel's function as text. The build uses this too, for the built-in set. */
#include "tools/microbench/function.h"

void write_escaped(const char *text, FILE *out)
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		/* Two question marks could begin a trigraph. */
		if (*at == '"' || *at == '\\' || *at == '?')
			fputc('\\', out);
		if (*at < ' ' || *at > '~')
			fprintf(out, "\\%03o", *at);
		else
			fputc(*at, out);
	}
}

void kernel_write_assembly(const struct kernel *kernel, FILE *out)
{
	VEC_EACH(line, &kernel->lines)
		fprintf(out, " %s\n", line->text);
}

void kernel_write_function(const struct kernel *kernel, FILE *out)
{
	fprintf(out,
		"\n#ifndef %s\n#error \"this kernel is for %s: see --arch\"\n#endif\n\n"
		"harness_kernel %s;\n__asm__(\n",
		kernel->macro, kernel->macro, kernel->symbol);
	VEC_EACH(line, &kernel->lines) {
		fputs(line->text[strlen(line->text) - 1] == ':' ? "\t\"" : "\t\"    ", out);
		write_escaped(line->text, out);
		fputs("\\n\"\n", out);
	}
	fputs(");\n", out);
}
