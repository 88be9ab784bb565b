/* perftally kernel: writes a micro-benchmark, or counts an iteration. Its options are
 * gen-kernel.py's. */
#include <errno.h>
#include <sys/param.h>

#include "cli/common/delivery.h"
#include "cli/kernel/report.h"
#include "host/sched.h"
#include "host/storage/claims.h"
#include "host/storage/storage.h"

enum {
	OPTION_REGISTERS_MAX = OPTION_LONG_ONLY,
	OPTION_OFFSET,
	OPTION_LABEL_PREFIX,
	OPTION_MODE_ARGS,
	OPTION_INIT_REGS,
	OPTION_MODIFY_REGS,
	OPTION_SEED,
	OPTION_REFERENCE,
	/* From here on, they go with a built-in kernel too. */
	OPTION_ARCH,
	OPTION_MEMORY,
	OPTION_BUILTIN,
	/* From here on, they are for `run`. */
	OPTION_PROGRAM,
	OPTION_EVENTS,
	OPTION_ITERATIONS,
	OPTION_ROUNDS,
	OPTION_CPU,
	OPTION_SIMULATE,
};

static const struct option_spec options[] = {
	{ 'i', "instructions", "WORD...", "the loop's body, or one FILE.txt of them (PAUSE)" },
	{ 'n', "unroll-factor", "N", "copies of the body, or blocks in a chain of jumps (3)" },
	{ 'r', "registers", "N", "repeat the body with @ as each of N register numbers" },
	{ OPTION_REGISTERS_MAX, "registers-max", "N", "where @+K and @-K wrap around (16)" },
	{ 'l', "loops", "N", "nested loops, each of all the iterations (1)" },
	{ 'p', "prolog-instructions", "WORD...", "before the loops" },
	{ 'e', "epilog-instructions", "WORD...", "after them" },
	{ 'a', "align", "N", "align the loop and the blocks to 2^N bytes" },
	{ OPTION_OFFSET, "offset", "N",
	  "N-1 NOPs before the first copy, N before the next...; or -o N" },
	{ OPTION_LABEL_PREFIX, "label-prefix", "NAME",
	  "of labels (Lbl); @NAME local, '' numbered" },
	{ OPTION_MODE_ARGS, "mode-args", "LIST",
	  "prefetch=BLOCKS, prefetch-inst=NAME, rate=N, numbers-labels=1" },
	{ OPTION_INIT_REGS, "init-regs", "REG[=N]...", "first values; all registers get one" },
	{ OPTION_MODIFY_REGS, "modify-regs", NULL,
	  "share the loop's counter and limit, r9 and r10" },
	{ OPTION_SEED, "seed", "N", "of jumpy-random's order (1)" },
	{ OPTION_REFERENCE, "reference", "TEXT", "a remark, kept in the program" },
	{ OPTION_ARCH, "arch", "NAME", "x86-64 or arm64 (this machine's)" },
	{ OPTION_MEMORY, "memory", "SIZE", "link so many bytes, K, M or G for a pointer chase" },
	{ OPTION_BUILTIN, "builtin", "NAME", "one of the kernels that 'kernel list' shows" },
	{ OPTION_PROGRAM, "program", "FILE", "run: count a kernel that is built already" },
	{ OPTION_EVENTS, "events", "EVENTS", "run: the events to count" },
	{ OPTION_ITERATIONS, "iterations", "N", "run: of the longer run (50 ms worth)" },
	{ OPTION_ROUNDS, "rounds", "N", "run: pairs of runs (5)" },
	{ OPTION_CPU, "cpu", "N", "run: where (the present CPU)" },
	{ OPTION_SIMULATE, "simulate", NULL, "run: count with Valgrind, without a PMU" },
	REPORT_OPTIONS,
};

struct call {
	struct arena arena;
	struct delivery delivery;
	struct microbench_request request;
	const char *shaping, *counting; /* an option of each kind that was given, or NULL */
	string_vec *open_list;		/* that further words go to */
};

static void call_free(struct call *call)
{
	delivery_free(&call->delivery);
	arena_free(&call->arena);
}

static struct tally_error *take_mode_arguments(struct call *call, const char *list)
{
	struct recipe *recipe = &call->request.recipe;
	char *rest = arena_copy(&call->arena, list);
	TRY_ALLOC(rest);
	for (char *value; (value = strtok_r(rest, ",", &rest));) {
		const char *name = strsep(&value, "=");
		uint64_t number;
		bool is_number = value && text_to_u64(value, 10, &number) && number <= UINT32_MAX;
		if (is_number && text_equal(name, "prefetch"))
			recipe->prefetch_distance = number;
		else if (is_number && text_equal(name, "rate"))
			recipe->prefetch_rate = number;
		else if (is_number && text_equal(name, "numbers-labels"))
			recipe->numbered_labels = number;
		else if (value && *value &&
			 !value[strspn(value, "abcdefghijklmnopqrstuvwxyz012 ")] &&
			 text_equal(name, "prefetch-inst"))
			recipe->prefetch = value;
		else
			return usage_error(&kernel_command,
					   "--mode-args cannot take '%.40s%s%.40s'", name,
					   value ? "=" : "", value ?: "");
	}
	return NULL;
}

static struct tally_error *take_size(const char *text, uint64_t *bytes)
{
	static const char units[] = "KMG";
	char *end;
	uint64_t number = strtoull(text, &end, 10);
	const char *unit = *end && !end[1] ? strchr(units, *end & ~('a' - 'A')) : NULL;
	int shift = unit && *unit ? 10 * (int)(unit - units + 1) : 0;
	*bytes = number << shift;
	if ((*end && !shift) || number > (UINT64_C(64) << 30) >> shift || *bytes < 64)
		return usage_error(&kernel_command, "--memory takes 64 to 64G, not '%.40s'", text);
	return NULL;
}

static struct tally_error *take_arch(const char *name, enum arch *arch)
{
	*arch = word_is_listed("arm64 aarch64", name) ? ARCH_ARM64 : ARCH_X86_64;
	if (*arch == ARCH_ARM64 || word_is_listed("x86-64 x86_64", name))
		return NULL;
	return usage_error(&kernel_command, "--arch is x86-64 or arm64, not '%.40s'", name);
}

static struct tally_error *take_cpu(struct call *call, const struct option_spec *option,
				    const char *argument)
{
	uint64_t cpu;
	struct cpus online;
	AUTO(machine_free) struct machine machine = { 0 };
	TRY(option_number(option, argument, 0, CPU_LIMIT - 1, &cpu));
	call->request.cpu = (int)cpu;
	return option_cpus(&machine, argument, &online);
}

static struct tally_error *open_list(struct call *call, string_vec *list, const char *word)
{
	call->open_list = list;
	TRY_ALLOC(VEC_PUSH(&call->arena, list, word));
	return NULL;
}

static struct tally_error *take_shaping_option(struct call *call, const struct option_spec *option,
					       const char *argument)
{
	struct recipe *recipe = &call->request.recipe;
	call->shaping = option->name;
	switch (option->id) {
	case 'i':
		return open_list(call, &recipe->body, argument);
	case 'p':
		return open_list(call, &recipe->prologue, argument);
	case 'e':
		return open_list(call, &recipe->epilogue, argument);
	case OPTION_INIT_REGS:
		return open_list(call, &recipe->values, argument);
	case 'n':
		return option_number(option, argument, 1, MICROBENCH_MOST_LINES, &recipe->unroll);
	case 'r':
		return option_number(option, argument, 0, MICROBENCH_MOST_REGISTERS,
				     &recipe->rotation);
	case OPTION_REGISTERS_MAX:
		return option_number(option, argument, 1, MICROBENCH_MOST_REGISTERS,
				     &recipe->rotation_modulus);
	case 'l':
		return option_number(option, argument, 1, MICROBENCH_MOST_LOOPS, &recipe->loops);
	case 'a':
		return option_number(option, argument, 0, MICROBENCH_MOST_ALIGNMENT,
				     &recipe->alignment);
	case OPTION_OFFSET:
		return option_number(option, argument, 0, MICROBENCH_MOST_LINES, &recipe->offset);
	case OPTION_SEED:
		return option_number(option, argument, 0, UINT64_MAX, &recipe->seed);
	case OPTION_MODE_ARGS:
		return take_mode_arguments(call, argument);
	case OPTION_LABEL_PREFIX:
		recipe->label_prefix = argument;
		return NULL;
	default: /* The program keeps its whole command line, and so a reference. */
		recipe->shares_counter |= option->id == OPTION_MODIFY_REGS;
		return NULL;
	}
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	static const struct option_spec offset = { OPTION_OFFSET, "offset" };
	struct call *call = state;
	struct microbench_request *request = &call->request;
	call->open_list = NULL;
	if (option->id >= OPTION_PROGRAM)
		call->counting = option->name;
	switch (option->id) {
	case 'o': /* is gen-kernel.py's offset, and every other command's file */
		if (*argument && !argument[strspn(argument, "0123456789")])
			return take_shaping_option(call, &offset, argument);
		return delivery_option(&call->delivery, option, argument);
	case OPTION_FORMAT:
		return delivery_option(&call->delivery, option, argument);
	case OPTION_ARCH:
		return take_arch(argument, &request->recipe.arch);
	case OPTION_MEMORY:
		return take_size(argument, &request->recipe.memory);
	case OPTION_BUILTIN:
		return builtin_find(argument, &request->builtin);
	case OPTION_PROGRAM:
		request->program = argument;
		return NULL;
	case OPTION_EVENTS:
		TRY_ALLOC(VEC_PUSH(&call->arena, &request->events, argument));
		return NULL;
	case OPTION_ITERATIONS:
		return option_number(option, argument, 2, 999999999999, &request->iterations);
	case OPTION_ROUNDS:
		return option_number(option, argument, 1, 1000, &request->rounds);
	case OPTION_CPU:
		return take_cpu(call, option, argument);
	case OPTION_SIMULATE:
		request->simulates = true;
		return NULL;
	default:
		return take_shaping_option(call, option, argument);
	}
}

static struct tally_error *take_operand(struct call *call, const char *word)
{
	static const char modes[][16] = { "basicblock", "jumpy-seq", "jumpy-random" };
	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		if (text_equal(word, modes[i])) {
			call->request.recipe.layout = i;
			call->shaping = call->shaping ?: "instructions";
			return NULL;
		}
	}
	return call->open_list ? open_list(call, call->open_list, word)
			       : usage_error(&kernel_command, "unexpected '%.80s'", word);
}

/* A list that is one FILE.txt becomes its lines, but for blank ones and comments. */
static struct tally_error *read_words(struct arena *arena, string_vec *words)
{
	const char *path = words->count == 1 ? words->items[0] : "";
	if (!text_equal_any_case(strrchr(path, '.') ?: "", ".txt"))
		return NULL;
	claim_input(path);
	AUTO(host_unmap) struct mapping file = { 0 };
	if (!host_map(path, &file))
		return error_system(errno, "cannot read %.200s", path);
	if (file.size > MICROBENCH_MOST_CODE || (file.size && memchr(file.bytes, 0, file.size)))
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "%.200s is in UTF-16, is not text, or is over %d MiB",
					      path, MICROBENCH_MOST_CODE >> 20),
				    "save it as UTF-8");
	char *rest = arena_copy_n(arena, file.bytes ?: "", file.size);
	TRY_ALLOC(rest);
	rest += text_after(rest, "\xef\xbb\xbf") ? 3 : 0;
	words->count = 0;
	for (const char *line; (line = strtok_r(rest, "\r\n", &rest));)
		if (!strchr("#", *(line += strspn(line, " \t"))))
			TRY_ALLOC(VEC_PUSH(arena, words, line));
	return words->count ? NULL
			    : error_new(TALLY_ERROR_INVALID, "%.200s holds no instruction", path);
}

static struct tally_error *take_options(struct call *call, int argc, char **argv)
{
	struct recipe *recipe = &call->request.recipe;
	/* Parsing stops at each operand, which then stands in for the command's name. */
	for (char **end = argv + argc;;) {
		TRY(options_parse(&kernel_command, (int)(end - argv), argv, take_option, call,
				  &argv));
		if (!*argv)
			break;
		TRY(take_operand(call, *argv));
	}
	if (!recipe->body.count)
		TRY(open_list(call, &recipe->body, "PAUSE"));
	TRY(read_words(&call->arena, &recipe->prologue));
	TRY(read_words(&call->arena, &recipe->epilogue));
	return read_words(&call->arena, &recipe->body);
}

static struct tally_error *check_options(const struct call *call, bool runs, bool lists)
{
	const struct microbench_request *request = &call->request;
	if (call->counting && !runs)
		return usage_error(&kernel_command, "--%s is for 'kernel run'", call->counting);
	const struct usage_check checks[] = {
		{ call->shaping && (request->builtin || request->program || lists),
		  "a kernel that exists already takes no options that shape one" },
		{ request->builtin && request->program, "give --builtin or --program, not both" },
		{ call->delivery.format_chosen && !runs && !lists,
		  "a kernel is written as C; --format is for 'kernel run' and 'kernel list'" },
		{ runs && request->recipe.arch != ARCH_HERE,
		  "a kernel for another --arch cannot run here: build it, and count it there with "
		  "--program" },
	};
	return usage_check(&kernel_command, checks, COUNT_OF(checks));
}

static struct tally_error *write_program(struct call *call, char *const *origin)
{
	AUTO(memstream_free) struct memstream draft = { 0 };
	TRY_ALLOC(memstream_open(&draft));
	TRY(microbench_write(&call->request, origin, draft.stream));
	return output_write_memory(&call->delivery.output, &draft);
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	if (text_equal(argv[1], "exec"))
		return builtin_execute(argc - 2, argv + 2, &ending->status);
	bool runs = text_equal(argv[1], "run"), lists = text_equal(argv[1], "list");
	AUTO(call_free)
	struct call call = { .request = { .recipe = recipe_default(ARCH_HERE),
					  .cpu = MAX(host_current_cpu(), 0),
					  .duration = 50 * MILLISECOND,
					  .rounds = 5 } };
	TRY(take_options(&call, argc - (runs || lists), argv + (runs || lists)));
	TRY(check_options(&call, runs, lists));
	TRY(delivery_open(&call.delivery, STDOUT_FILENO));
	if (!runs && !lists)
		return write_program(&call, argv);

	AUTO(launcher_free) struct launcher launcher = { ending };
	AUTO(microbench_result_free) struct microbench_result result = { 0 };
	AUTO(report_free) struct report report = { 0 };
	if (runs) {
		TRY(microbench_count(&call.request, &launcher, &result));
		kernel_report(&report, call.request.cpu, &result);
	} else {
		kernel_report_builtins(&report, call.request.cpu);
	}
	return delivery_send(&call.delivery, &report);
}

const struct command kernel_command = {
	"kernel",
	"[basicblock|jumpy-seq|jumpy-random]\n"
	"       perftally kernel run [OPTION]... [MODE]\n"
	"       perftally kernel list\n"
	"       perftally kernel exec BUILTIN ITERATIONS [BYTES]",
	"Write a micro-benchmark as C, or build it and count an iteration",
	OPTIONS(options),
	.wraps_command = true,
	.run = run,
};
