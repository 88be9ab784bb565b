#include "sample/record/existing.h"

#include <sys/param.h>

#include "binary/perfdata/format.h"
#include "binary/symbols/binary.h"
#include "binary/symbols/image.h"
#include "count/engine/attach.h"
#include "host/maps.h"
#include "host/processes.h"
#include "host/truncation.h"

/*
 * The end of the kernel's code is near the end of kallsyms, which takes some 50 ms to read. A bound
 * will do: the reach of arm64's branches, and where x86-64 begins its modules and BPF programs.
 */
#define LONGEST_KERNEL (UINT64_C(128) << 20)
#define X86_MODULES UINT64_C(0xffffffffc0000000)

struct tally_error *existing_kernel(struct writer *writer, struct hits *hits, bool *hidden)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	host_map_vec modules = { 0 };
	uint64_t start = binary_kernel_address("_text");
	const char *name = start ? "[kernel.kallsyms]_text" : "[kernel.kallsyms]_stext";
	start = start ?: binary_kernel_address("_stext");
	*hidden = !start;
	if (*hidden)
		return NULL;
	TRY(host_list_modules(&scratch, &modules));
	struct change map = { .kind = CHANGE_MAP,
			      .pid = PERFDATA_KERNEL_PID,
			      .name = "[kernel.kallsyms]",
			      .start = start,
			      .length = MIN(LONGEST_KERNEL, X86_MODULES - start),
			      .offset = start,
			      .id = binary_kernel_build_id(),
			      .kernel = true,
			      .executable = true };
	VEC_EACH(module, &modules)
		map.length = MIN(map.length, module->start - start);
	TRY(hits_add_map(hits, &map));
	map.name = name;
	writer_add_change(writer, &map);

	VEC_EACH(module, &modules) {
		TRY_ALLOC(map.name = arena_printf(&scratch, "[%s]", module->name));
		map.start = module->start;
		map.length = module->length;
		map.offset = 0;
		map.id = (struct build_id){ 0 };
		writer_add_change(writer, &map);
		TRY(hits_add_map(hits, &map));
	}
	return NULL;
}

static struct tally_error *add_name(struct writer *writer, pid_t pid, pid_t tid)
{
	struct process thread;
	struct misread misread = { 0 };
	if (host_describe_process(&misread, tid, &thread))
		writer_add_change(writer, &(struct change){ CHANGE_NAME, .pid = pid, .tid = tid,
							    .name = thread.comm });
	return misread_check(&misread, NULL);
}

static struct change map_of(struct task thread, const struct host_map *listed)
{
	return (struct change){ .kind = CHANGE_MAP,
				.pid = thread.pid,
				.tid = thread.tid,
				.name = *listed->name ? listed->name : "//anon",
				.start = listed->start,
				.length = listed->length,
				.offset = listed->offset,
				.number = { listed->major, listed->minor, listed->inode },
				.executable = listed->executable };
}

/* The file's code that belongs where @copy is, if @after maps the segment that follows that. */
static bool find_original(const struct image *image, const struct host_map *after,
			  const struct host_map *copy, struct change *text)
{
	uint64_t page = ~((uint64_t)getpagesize() - 1);
	for (size_t i = 1; i < image->segments.count; i++) {
		const GElf_Phdr *code = &image->segments.items[i - 1], *next = code + 1;
		if (!(code->p_flags & PF_X) || (next->p_offset & page) != after->offset)
			continue;
		uint64_t start = after->start - (next->p_vaddr & page) + (code->p_vaddr & page),
			 end = start + (((code->p_vaddr & ~page) + code->p_filesz + ~page) & page);
		text->start = MAX(start, copy->start);
		text->length = MIN(end, copy->start + copy->length) - text->start;
		text->offset = (code->p_offset & page) + text->start - start;
		return start < copy->start + copy->length && copy->start < end;
	}
	return false;
}

/*
 * A process that has copied its text to other memory at the same address, as for huge pages, has a
 * gap in its file's maps. This gives @map the file, if it is such a copy.
 */
static struct tally_error *restore_text(struct hits *hits, struct task thread,
					const host_map_vec *maps, const struct host_map *copy,
					struct change *map)
{
	const struct host_map *after = copy + 1, *end = maps->items + maps->count;
	while (after < end && (after->executable || !after->inode))
		after++;
	if (after == end || !after->offset)
		return NULL;
	struct change text = map_of(thread, after);
	AUTO(route_close) struct route route = { -1 };
	AUTO(host_end_truncation_guard) struct truncation_guard guard = { 0 };
	AUTO(image_close) struct image image = { 0 };
	host_begin_truncation_guard(&guard);
	if (routes_open(&hits->routes, &text, &route))
		TRY(error_ignore_unless_memory(image_open(&image, route.path)));
	text.executable = true;
	if (find_original(&image, after, copy, &text))
		*map = text;
	return NULL;
}

/* By way of any thread, since the first may have ended. */
static struct tally_error *add_maps(struct writer *writer, struct hits *hits,
				    struct unwinder *unwinder, struct task thread, bool with_data,
				    bool *found)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	host_map_vec maps = { 0 };
	TRY(host_list_maps(&scratch, thread.tid, &maps));
	*found = maps.count;
	/* First, since an exec ends the JIT that its process has had. */
	if (maps.count)
		TRY(hits_follow(hits, &(struct change){ CHANGE_EXEC, .pid = thread.pid }));
	VEC_EACH(listed, &maps) {
		struct change map = map_of(thread, listed);
		if (map.executable && path_is_fileless(map.name) &&
		    !text_after(map.name, "/memfd:"))
			TRY(restore_text(hits, thread, &maps, listed, &map));
		if (map.executable)
			TRY(hits_add_map(hits, &map));
		map.tid = map.pid;
		TRY(unwinder_follow(unwinder, &map));
		if (map.executable || with_data)
			writer_add_change(writer, &map);
	}
	return NULL;
}

static int by_process(const void *a, const void *b)
{
	const struct task *first = a, *second = b;
	return ORDER_OF(first->pid, second->pid) ?: ORDER_OF(first->tid, second->tid);
}

struct tally_error *existing_tasks(struct writer *writer, struct hits *hits,
				   struct unwinder *unwinder, const struct target *target,
				   bool with_data)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	task_vec threads = { 0 };
	TRY(attach_list_threads(target, &scratch, &threads));
	VEC_SORT(&threads, by_process);
	if (target->kind == TARGET_CPUS)
		writer_add_change(writer, &(struct change){ CHANGE_NAME, .name = "swapper" });
	pid_t pid = 0;
	bool mapped = false;
	VEC_EACH(thread, &threads) {
		if (thread->pid != pid) {
			pid = thread->pid;
			mapped = false;
			TRY(add_name(writer, pid, pid));
		}
		if (thread->tid != pid)
			TRY(add_name(writer, pid, thread->tid));
		if (!mapped)
			TRY(add_maps(writer, hits, unwinder, *thread, with_data, &mapped));
	}
	return hits_settle(hits);
}
