/*
 * A library for a JVM to load, and no part of perftally's own code. It writes a jitdump with the
 * lines and inlined methods that the JVM's map lacks. Its option is the folder for that.
 *
 * It declares what little it needs of JVMTI, so that building it takes no JDK. It is linked with
 * nothing, and so gets whichever C library the JVM has. It never makes the JVM fail.
 */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "binary/jit/dump_format.h"

#define EXPORTED __attribute__((visibility("default")))

/* An interface is a pointer to a table of functions, which the specifications number from 1. */
typedef void (*const *interface)(void);
#define CALL(self, number, type, ...) ((type *)(*(self))[(number)-1])(self, __VA_ARGS__)

enum {
	JNI_GET_ENV = 7,
	JVMTI_1_0 = 0x30010000,

	SET_EVENT_NOTIFICATION_MODE = 2,
	DEALLOCATE = 47,
	GET_CLASS_SIGNATURE = 48,
	GET_METHOD_NAME = 64,
	GET_METHOD_DECLARING_CLASS = 65,
	GET_LINE_NUMBER_TABLE = 70,
	SET_EVENT_CALLBACKS = 122,
	ADD_CAPABILITIES = 142,

	FIRST_EVENT = 50,
	COMPILED_METHOD_LOAD = 68,
	DYNAMIC_CODE_GENERATED = 70,

	CAN_GET_LINE_NUMBERS = 1 << 12,
	CAN_GENERATE_COMPILED_METHOD_LOAD_EVENTS = 1 << 27,

	INLINE_INFO = 2,
	MOST_METHODS = 1024, /* in one compilation */
};

typedef int get_env(interface *, interface **, int32_t version);
typedef int set_mode(interface *, int enable, int event, void *thread, ...);
typedef int takes_pointer(interface *, const void *);
typedef int get_signature(interface *, void *class, char **signature, char **generic);
typedef int get_name(interface *, void *method, char **name, char **signature, char **generic);
typedef int get_class(interface *, void *method, void **class);
typedef int set_callbacks(interface *, const void *callbacks, int32_t size);

struct line_entry {
	int64_t bytecode;
	int32_t line;
};

typedef int get_lines(interface *, void *method, int32_t *count, struct line_entry **);

/* What runs in the code up to an address, the innermost method first. */
struct code_range {
	const char *end;
	int32_t depth;
	void **methods;
	int32_t *bytecodes;
};

/* HotSpot's list of what it knows of a compilation. Only INLINE_INFO has the last two. */
struct compile_info {
	int kind;
	int32_t major, minor;
	const struct compile_info *next;
	int32_t count;
	const struct code_range *ranges;
};

struct method {
	void *id;
	int32_t line_count;
	struct line_entry *lines;
};

struct record {
	char *bytes;
	size_t size, room;
	bool failed;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int dump = -1;

static uint64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void put(struct record *record, const void *bytes, size_t size)
{
	if (!record->failed && record->size + size > record->room) {
		char *grown = realloc(record->bytes, record->room = 2 * (record->size + size));
		record->failed = !grown;
		record->bytes = grown ?: record->bytes;
	}
	if (record->failed || !size)
		return;
	memcpy(record->bytes + record->size, bytes, size);
	record->size += size;
}

static void put_number(struct record *record, uint32_t number)
{
	put(record, &number, sizeof(number));
}

/* Frees the JVM's @text. */
static void put_text(interface *jvm, struct record *record, char *text)
{
	if (text)
		put(record, text, strlen(text));
	CALL(jvm, DEALLOCATE, takes_pointer, text);
}

/* As "Lapp/Main;scan([II)I". */
static void put_name(interface *jvm, struct record *record, void *method)
{
	char *class_name = NULL, *name = NULL, *signature = NULL;
	void *class;
	if (!CALL(jvm, GET_METHOD_DECLARING_CLASS, get_class, method, &class))
		CALL(jvm, GET_CLASS_SIGNATURE, get_signature, class, &class_name, NULL);
	CALL(jvm, GET_METHOD_NAME, get_name, method, &name, &signature, NULL);
	put_text(jvm, record, class_name);
	put_text(jvm, record, name);
	put_text(jvm, record, signature);
	put(record, "", 1);
}

static uint32_t line_at(const struct method *method, int32_t bytecode)
{
	const struct line_entry *best = NULL;
	for (int32_t i = 0; i < method->line_count; i++)
		if (method->lines[i].bytecode <= (bytecode < 0 ? 0 : bytecode) &&
		    (!best || method->lines[i].bytecode > best->bytecode))
			best = &method->lines[i];
	return best ? (uint32_t)best->line : 0;
}

/* The index of @id among the *@count @methods, to which it is added if there is room. */
static uint32_t number_method(struct method *methods, uint32_t *count, void *id)
{
	uint32_t index = 0;
	while (index < *count && methods[index].id != id)
		index++;
	if (index == *count && *count < MOST_METHODS)
		methods[(*count)++] = (struct method){ id };
	return index;
}

static void put_frames(interface *jvm, struct record *record, const struct compile_info *info,
		       const char *start)
{
	const struct code_range *end = info->ranges + info->count;
	struct method methods[MOST_METHODS];
	uint32_t count = 0;
	for (const struct code_range *range = info->ranges; range < end; range++)
		for (int32_t i = 0; i < range->depth; i++)
			if (number_method(methods, &count, range->methods[i]) == MOST_METHODS)
				return;
	put_number(record, count);
	for (struct method *method = methods; method < methods + count; method++) {
		put_name(jvm, record, method->id);
		if (CALL(jvm, GET_LINE_NUMBER_TABLE, get_lines, method->id, &method->line_count,
			 &method->lines))
			*method = (struct method){ method->id };
	}
	for (const struct code_range *range = info->ranges; range < end; range++) {
		put_number(record, (uint32_t)(range->end - start));
		put_number(record, (uint32_t)range->depth);
		for (int32_t i = 0; i < range->depth; i++) {
			uint32_t index = number_method(methods, &count, range->methods[i]);
			struct dump_frame frame = { index,
						    line_at(&methods[index], range->bytecodes[i]) };
			put(record, &frame, sizeof(frame));
		}
	}
	for (uint32_t i = 0; i < count; i++)
		CALL(jvm, DEALLOCATE, takes_pointer, methods[i].lines);
}

static void add_record(struct record *all, uint32_t kind, struct record *body)
{
	struct dump_record head = { kind, (uint32_t)(sizeof(head) + body->size), now() };
	all->failed |= body->failed;
	put(all, &head, sizeof(head));
	put(all, body->bytes, body->size);
	free(body->bytes);
}

static struct record begin_load(const void *start, int32_t size)
{
	struct record body = { 0 };
	struct dump_load load = { .mapped_at = (uintptr_t)start,
				  .start = (uintptr_t)start,
				  .size = (uint64_t)size,
				  .number = (uintptr_t)start };
	put(&body, &load, sizeof(load));
	return body;
}

/* At once, so that it outlasts a kill. Nothing can follow a record that is cut. */
static void write_records(struct record *all)
{
	pthread_mutex_lock(&lock);
	if (dump >= 0 && !all->failed && write(dump, all->bytes, all->size) != (ssize_t)all->size)
		dump = -1;
	pthread_mutex_unlock(&lock);
	free(all->bytes);
}

static void on_method(interface *jvm, void *method, int32_t size, const void *start,
		      __attribute__((unused)) int32_t map_length,
		      __attribute__((unused)) const void *map, const struct compile_info *info)
{
	struct record all = { 0 }, frames = { 0 }, load = begin_load(start, size);
	while (info && info->kind != INLINE_INFO)
		info = info->next;
	if (info && info->count > 0) {
		put_frames(jvm, &frames, info, start);
		add_record(&all, CODE_FRAMES, &frames);
	}
	put_name(jvm, &load, method);
	add_record(&all, CODE_LOAD, &load);
	write_records(&all);
}

static void on_stub(__attribute__((unused)) interface *jvm, const char *name, const void *start,
		    int32_t size)
{
	struct record all = { 0 }, load = begin_load(start, size);
	put(&load, name, strlen(name) + 1);
	add_record(&all, CODE_LOAD, &load);
	write_records(&all);
}

/* A mapping that can be executed tells the recorder of it. */
static bool open_dump(const char *folder)
{
	char path[PATH_MAX];
	struct dump_header header = { DUMP_MAGIC, 1, sizeof(header), .pid = (uint32_t)getpid(),
				      .time = now() };
	snprintf(path, sizeof(path), "%s/" DUMP_OWN_PREFIX "jit-%u.dump", folder, header.pid);
	unlink(path);
	dump = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return dump >= 0 && write(dump, &header, sizeof(header)) == sizeof(header) &&
	       mmap(NULL, sizeof(header), PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) !=
		       MAP_FAILED;
}

/* It is the variable's first word. A JVM that this one starts may be unable to load it. */
static void leave_environment(void)
{
	const char *options = getenv("JAVA_TOOL_OPTIONS"),
		   *rest = options ? strchr(options, ' ') : NULL;
	if (rest && !strncmp(options, "-agentpath:", strlen("-agentpath:")))
		setenv("JAVA_TOOL_OPTIONS", rest + 1, 1);
}

EXPORTED int32_t Agent_OnLoad(interface *machine, char *folder, void *reserved);

int32_t Agent_OnLoad(interface *machine, char *folder, __attribute__((unused)) void *reserved)
{
	void (*const callbacks[])(void) = {
		[COMPILED_METHOD_LOAD - FIRST_EVENT] = (void (*)(void))on_method,
		[DYNAMIC_CODE_GENERATED - FIRST_EVENT] = (void (*)(void))on_stub,
	};
	const uint32_t capabilities[4] = { CAN_GET_LINE_NUMBERS |
					   CAN_GENERATE_COMPILED_METHOD_LOAD_EVENTS };
	interface *jvm;
	leave_environment();
	if (!folder || CALL(machine, JNI_GET_ENV, get_env, &jvm, JVMTI_1_0) ||
	    CALL(jvm, ADD_CAPABILITIES, takes_pointer, capabilities) || !open_dump(folder) ||
	    CALL(jvm, SET_EVENT_CALLBACKS, set_callbacks, callbacks, sizeof(callbacks)))
		return 0;
	CALL(jvm, SET_EVENT_NOTIFICATION_MODE, set_mode, 1, COMPILED_METHOD_LOAD, NULL);
	CALL(jvm, SET_EVENT_NOTIFICATION_MODE, set_mode, 1, DYNAMIC_CODE_GENERATED, NULL);
	return 0;
}
