/* perftally kernel: writes a micro-benchmark, or counts an iteration of one. */
#include "cli/kernel/options.h"

static void request_free(struct kernel_request *request)
{
	microbench_free(&request->microbench);
	machine_free(&request->machine);
	delivery_free(&request->delivery);
	arena_free(&request->arena);
}

static struct tally_error *check_request(const struct kernel_request *request, bool runs,
					 bool lists)
{
	if (request->counting && !runs)
		return usage_error(&kernel_command, "--%s is for 'kernel run'", request->counting);
	const struct usage_check checks[] = {
		{ request->shaping && (request->builtin || request->program || lists),
		  "a kernel that exists already takes no options that shape one" },
		{ request->builtin && request->program, "give --builtin or --program, not both" },
		{ request->delivery.format_chosen && !runs && !lists,
		  "a kernel is written as C; --format is for 'kernel run' and 'kernel list'" },
		{ runs && request->recipe.arch != ARCH_HERE,
		  "a kernel for another --arch cannot run here: build it, and count it there with "
		  "--program" },
	};
	return usage_check(&kernel_command, checks, COUNT_OF(checks));
}

static struct tally_error *write_program(struct kernel_request *request, char *const *origin)
{
	struct recipe *recipe = &request->recipe;
	if (request->builtin) {
		uint64_t memory = recipe->memory;
		if (!memory)
			TRY(builtin_memory(request->builtin, request->microbench.cpu, &memory));
		TRY(builtin_recipe(request->builtin, recipe->arch, &request->arena, recipe));
		recipe->memory = memory;
	}
	AUTO(kernel_free) struct kernel kernel = { 0 };
	struct draft draft;
	TRY(kernel_make(&kernel, recipe));
	TRY(draft_start(&draft));
	kernel_write_program(&kernel, origin, draft.stream);
	return draft_send(&draft, &request->delivery.output);
}

static struct tally_error *choose_events(struct kernel_request *request, struct event_list *events)
{
	VEC_EACH(list, &request->events)
		TRY(event_list_parse(events, &request->machine, *list));
	if (request->events.count)
		return NULL;
	bool simulates = request->microbench.simulates;
	TRY(event_list_parse(events, &request->machine,
			     simulates ? "instructions:u,branch-misses:u"
				       : "cycles:u,instructions:u,branches:u,branch-misses:u"));
	for (size_t i = 0; request->builtin && i < BUILTIN_MOST_EXPECTATIONS; i++) {
		const char *event = request->builtin->expectations[i].event;
		if (!strstr(event, "cache"))
			continue;
		TRY_ALLOC(event = event_name_with(&request->arena, event, "u"));
		TRY(event_list_parse(events, &request->machine, event));
	}
	return NULL;
}

static struct tally_error *count_kernel(struct kernel_request *request)
{
	struct microbench *microbench = &request->microbench;
	AUTO(kernel_free) struct kernel kernel = { 0 };
	AUTO(yield_free) struct yield yield = { 0 };
	struct loop_program loop;
	TRY(choose_events(request, &yield.events));
	if (!request->builtin && !request->program)
		TRY(kernel_make(&kernel, &request->recipe));
	TRY(microbench_begin(microbench));
	TRY(request->builtin   ? loop_program_of_builtin(microbench, request->builtin,
							 request->recipe.memory, &loop)
	    : request->program ? loop_program_of_program(microbench, request->program, &loop)
			       : loop_program_build(microbench, &kernel, &loop));
	loop.memory = request->recipe.memory ?: loop.memory;
	TRY(microbench_measure(microbench, &loop, false, &yield));

	AUTO(report_free) struct report report = { 0 };
	yield_report(&report, microbench, &loop, &yield);
	return delivery_send(&request->delivery, &report);
}

struct tally_error *kernel_main(int argc, char **argv, struct ending *ending)
{
	if (text_equal(argv[1], "exec"))
		return builtin_execute(argc - 2, argv + 2, ending);
	bool runs = text_equal(argv[1], "run"), lists = text_equal(argv[1], "list");
	AUTO(request_free) struct kernel_request request = { 0 };
	TRY(kernel_take_options(&request, argc - (runs || lists), argv + (runs || lists)));
	TRY(check_request(&request, runs, lists));
	TRY(delivery_open(&request.delivery, STDOUT_FILENO));
	request.microbench.ending = ending;
	if (!lists)
		return runs ? count_kernel(&request) : write_program(&request, argv);

	AUTO(report_free) struct report report = { 0 };
	builtins_report(&report, request.microbench.cpu);
	return delivery_send(&request.delivery, &report);
}
