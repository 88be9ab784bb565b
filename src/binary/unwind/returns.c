#include "binary/unwind/returns.h"

#include <dwarf.h>
#include <sys/param.h>

#include "base/lookup.h"

enum {
	MOST_INSTRUCTIONS = 2048,
	MOST_FORKS = 128,
	FARTHEST_PROLOGUE = 8 << 10, /* bytes */
	WORD = sizeof(uint64_t),
	X86_RBP = REGISTER_GENERAL + 5,
	ARM64_X16 = REGISTER_GENERAL + 16,
	ARM64_X29 = REGISTER_GENERAL + 29,
};

/* A value, in terms of the registers at the start of the search. */
struct offset {
	enum {
		FROM_NOWHERE,
		FROM_STACK_POINTER,
		FROM_FRAME_POINTER,
	} base;
	int32_t bytes;
};

/* Where the caller's value of a register was at the start, as far as the path has shown. */
struct kept {
	enum {
		KEPT_IN_REGISTER,
		KEPT_BUT_SAVED, /* it was in the register, and the path has put it away */
		KEPT_IN_SLOT,
		KEPT_ELSEWHERE,
	} how;
	struct offset slot;
};

struct path {
	uint64_t address;
	struct offset sp, fp;
	struct kept frame_pointer, link;
	int32_t highest_call; /* the stack pointer's offset at one, or INT32_MIN */
	bool has_grown;	      /* the stack, since then */
};

struct explorer {
	const struct return_search *search;
	bool x86;
	uint8_t frame_pointer;
	struct lookup seen;
	/* Those that have made a call wait for all others: it may be one that never returns. */
	struct {
		struct path items[MOST_FORKS];
		size_t count;
	} forks, after_calls;
	struct path tail_call; /* one through a register, unless it is a switch's jump; or zeroed */
	bool has_calls;
};

static void explorer_free(struct explorer *explorer)
{
	lookup_free(&explorer->seen);
}

static struct offset moved(struct offset offset, int64_t bytes)
{
	if (bytes < INT32_MIN || bytes > INT32_MAX ||
	    __builtin_add_overflow(offset.bytes, bytes, &offset.bytes))
		return (struct offset){ FROM_NOWHERE };
	return offset;
}

static struct kept *kept_of(const struct explorer *explorer, struct path *path, unsigned number)
{
	if (number == explorer->frame_pointer)
		return &path->frame_pointer;
	return !explorer->x86 && number == ARM64_X29 + 1 ? &path->link : NULL;
}

static void overwrite(const struct explorer *explorer, struct path *path, unsigned number)
{
	struct kept *kept = kept_of(explorer, path, number);
	if (kept && kept->how != KEPT_BUT_SAVED)
		kept->how = KEPT_ELSEWHERE;
	if (number == explorer->frame_pointer)
		path->fp.base = FROM_NOWHERE;
}

static void transfer(const struct explorer *explorer, struct path *path, unsigned number,
		     struct offset slot, bool loads)
{
	struct kept *kept = kept_of(explorer, path, number);
	if (loads)
		overwrite(explorer, path, number);
	if (kept && !loads && kept->how == KEPT_IN_REGISTER)
		kept->how = KEPT_BUT_SAVED;
	else if (kept && loads && kept->how != KEPT_BUT_SAVED)
		*kept = (struct kept){ KEPT_IN_SLOT, slot };
}

/* False if it is none of the instructions that move the stack pointer without naming it. */
static bool follow_x86_push(const struct explorer *explorer, struct path *path,
			    const struct instruction *instruction)
{
	const char *name = decoder_mnemonic(explorer->search->decoder);
	bool leaves = !strcmp(name, "leave"), pushes = !strncmp(name, "push", 4);
	if (!leaves && !pushes && strcmp(name, "pop") != 0 && strncmp(name, "popf", 4) != 0)
		return false;
	path->sp = leaves ? path->fp : path->sp;
	register_set moving = pushes ? instruction->reads : instruction->writes;
	if (leaves || moving == register_bit(X86_RBP))
		transfer(explorer, path, X86_RBP, path->sp, !pushes);
	path->sp = moved(path->sp, pushes ? -WORD : WORD);
	return true;
}

static void follow_stack_access(const struct explorer *explorer, struct path *path,
				const struct instruction *instruction)
{
	bool loads = instruction->traits & TRAIT_LOAD;
	register_set moving = loads ? instruction->writes : instruction->reads;
	struct offset slot = moved(path->sp, instruction->memory.displacement);
	if (instruction->traits & TRAIT_PAIR) {
		transfer(explorer, path, instruction->first, slot, loads);
		transfer(explorer, path, instruction->second, moved(slot, WORD), loads);
	} else {
		transfer(explorer, path, register_take(&moving), slot, loads);
	}
	if (instruction->traits & TRAIT_WRITEBACK)
		path->sp = moved(path->sp, instruction->constant);
}

static void follow(const struct explorer *explorer, struct path *path,
		   const struct instruction *instruction)
{
	if (explorer->x86 && follow_x86_push(explorer, path, instruction))
		return;
	bool moves = instruction->operation == OPERATION_MOVE,
	     accesses = instruction->traits & (TRAIT_LOAD | TRAIT_STORE);
	if (accesses && moves && instruction->memory.base == REGISTER_STACK &&
	    !instruction->memory.index && !(instruction->writes & register_bit(REGISTER_STACK))) {
		follow_stack_access(explorer, path, instruction);
		return;
	}
	/* So V8's handlers get their caller's frame pointer back, and so a list is walked. */
	if (explorer->x86 && accesses && moves && instruction->memory.base == X86_RBP &&
	    !instruction->memory.index && instruction->writes == register_bit(X86_RBP)) {
		transfer(explorer, path, X86_RBP, moved(path->fp, instruction->memory.displacement),
			 true);
		return;
	}
	struct offset result = { FROM_NOWHERE };
	if (!accesses && (moves || instruction->traits & TRAIT_OFFSET)) {
		if (instruction->reads == register_bit(REGISTER_STACK))
			result = moved(path->sp, instruction->constant);
		else if (instruction->reads == register_bit(explorer->frame_pointer))
			result = moved(path->fp, instruction->constant);
	}
	register_set written = instruction->writes;
	for (unsigned number; (number = register_take(&written));) {
		overwrite(explorer, path, number);
		if (number == REGISTER_STACK)
			path->sp = result;
		else if (number == explorer->frame_pointer)
			path->fp = result;
	}
}

/* Whether it has put back a frame pointer from where that pointed. */
static bool has_left_record(const struct path *path)
{
	const struct kept *kept = &path->frame_pointer;
	return kept->how == KEPT_IN_SLOT && kept->slot.base == FROM_FRAME_POINTER &&
	       !kept->slot.bytes;
}

static bool is_found(const struct kept *kept)
{
	return kept->how < KEPT_IN_SLOT || (kept->how == KEPT_IN_SLOT && kept->slot.bytes >= 0 &&
					    kept->slot.base == FROM_STACK_POINTER);
}

/* A path that makes a frame after a call, and gives up no other, has run into the next function. */
static bool can_return(const struct path *path)
{
	return path->sp.base == FROM_STACK_POINTER && path->sp.bytes >= 0 &&
	       path->sp.bytes >= (int64_t)path->highest_call + path->has_grown &&
	       is_found(&path->frame_pointer) && is_found(&path->link);
}

/* As in a PLT. */
static bool jumps_to_function(const struct explorer *explorer,
			      const struct instruction *instruction)
{
	if (explorer->x86)
		return instruction->traits & TRAIT_LOAD && !instruction->memory.base &&
		       !instruction->memory.index;
	return instruction->reads & (register_bit(ARM64_X16) | register_bit(ARM64_X16 + 1));
}

static void note_call(struct explorer *explorer, struct path *path)
{
	explorer->has_calls = true;
	if (path->sp.base == FROM_STACK_POINTER)
		path->highest_call = MAX(path->highest_call, path->sp.bytes);
	overwrite(explorer, path, explorer->x86 ? REGISTER_NONE : ARM64_X29 + 1);
	if (explorer->after_calls.count < MOST_FORKS)
		explorer->after_calls.items[explorer->after_calls.count++] = *path;
}

/* Follows @path to its end, and says whether that is the function's. */
static struct tally_error *explore(struct explorer *explorer, struct path *path, bool *returns)
{
	const struct image *image = explorer->search->image;
	while (explorer->seen.count < MOST_INSTRUCTIONS &&
	       lookup_find(&explorer->seen, path->address, 0) == NO_INDEX) {
		size_t size;
		struct instruction instruction;
		const uint8_t *bytes = image_bytes(image, path->address, &size);
		if (!size)
			return NULL;
		TRY_ALLOC(lookup_set(&explorer->seen, path->address, 0, 0) &&
			  decoder_read(explorer->search->decoder, image->header.e_machine, bytes,
				       size, path->address, &instruction));
		path->address += instruction.size;
		switch (instruction.branch) {
		case BRANCH_CONDITIONAL:
			if (explorer->forks.count == MOST_FORKS)
				break;
			explorer->forks.items[explorer->forks.count] = *path;
			explorer->forks.items[explorer->forks.count++].address = instruction.target;
			break;
		case BRANCH_JUMP:
			path->address = instruction.target;
			break;
		case BRANCH_CALL:
		case BRANCH_INDIRECT_CALL:
			note_call(explorer, path);
			return NULL;
		case BRANCH_INDIRECT_JUMP:
			*returns = (has_left_record(path) && path->sp.bytes > 0) ||
				   (can_return(path) && jumps_to_function(explorer, &instruction));
			if (can_return(path) && path->sp.bytes >= explorer->tail_call.sp.bytes)
				explorer->tail_call = *path;
			return NULL;
		case BRANCH_RETURN:
			*returns = can_return(path);
			return NULL;
		case BRANCH_TRAP:
			return NULL;
		default:
			follow(explorer, path, &instruction);
			path->has_grown |= path->sp.bytes < path->highest_call;
			*returns = has_left_record(path) && path->sp.base == FROM_FRAME_POINTER;
			if (*returns)
				return NULL;
		}
	}
	return NULL;
}

static struct tally_error *make_rule(const struct explorer *explorer, const struct path *path,
				     const struct frame_rule **rule)
{
	const struct frame_layout *layout =
		frame_layout_of(explorer->search->image->header.e_machine);
	struct {
		struct frame_rule rule;
		Dwarf_Op cfa;
		struct register_rule saved[2];
	} * made;
	TRY_ALLOC(ARENA_NEW(explorer->search->arena, made, 1));
	int64_t cfa = (int64_t)path->sp.bytes + (explorer->x86 ? WORD : 0);
	struct kept link = explorer->x86 ? (struct kept){ KEPT_IN_SLOT, path->sp } : path->link;
	made->cfa = (Dwarf_Op){ DW_OP_bregx, layout->stack_pointer, (uint64_t)cfa };
	made->rule = (struct frame_rule){ { &made->cfa, 1 }, made->saved };
	if (link.how == KEPT_IN_SLOT)
		made->saved[made->rule.count++] =
			(struct register_rule){ layout->return_address,
						(int32_t)(link.slot.bytes - cfa) };
	if (path->frame_pointer.how == KEPT_IN_SLOT)
		made->saved[made->rule.count++] =
			(struct register_rule){ layout->frame_pointer,
						(int32_t)(path->frame_pointer.slot.bytes - cfa) };
	*rule = &made->rule;
	return NULL;
}

struct tally_error *returns_find_way(const struct return_search *search, struct way_back *way)
{
	bool x86 = search->image->header.e_machine == EM_X86_64;
	AUTO(explorer_free) struct explorer explorer = { search, x86, x86 ? X86_RBP : ARM64_X29 };
	struct path path = { search->address,
			     { FROM_STACK_POINTER },
			     { FROM_FRAME_POINTER },
			     .highest_call = INT32_MIN };
	*way = (struct way_back){ 0 };
	if (search->after_call)
		note_call(&explorer, &path);
	else
		explorer.forks.items[explorer.forks.count++] = path;
	while (explorer.forks.count || explorer.after_calls.count) {
		path = explorer.forks.count
			       ? explorer.forks.items[--explorer.forks.count]
			       : explorer.after_calls.items[--explorer.after_calls.count];
		bool returns = false;
		TRY(explore(&explorer, &path, &returns));
		if (!returns)
			continue;
		way->by_record = has_left_record(&path);
		return way->by_record ? NULL : make_rule(&explorer, &path, &way->rule);
	}
	/* No switch gives up its frame first, and code that never calls has none to give up. */
	const struct path *last = &explorer.tail_call;
	return last->address && (last->sp.bytes || !explorer.has_calls)
		       ? make_rule(&explorer, last, &way->rule)
		       : NULL;
}

/* The address after the nearest "mov %rsp, %rbp" before the search's, or 0. */
static uint64_t find_frame_start(const struct return_search *search)
{
	static const uint8_t move[] = { 0x48, 0x89, 0xe5 };
	for (size_t back = sizeof(move), size; back < FARTHEST_PROLOGUE; back++) {
		const uint8_t *bytes = image_bytes(search->image, search->address - back, &size);
		if (size < back)
			return 0;
		if (!memcmp(bytes, move, sizeof(move)))
			return search->address - back + sizeof(move);
	}
	return 0;
}

/* The frame has its size by the first branch. One with another at a later branch is not fixed. */
struct tally_error *returns_find_frame_size(const struct return_search *search, int32_t *bytes)
{
	const struct explorer explorer = { search, true, X86_RBP };
	struct path path = { find_frame_start(search),
			     { FROM_STACK_POINTER },
			     { FROM_STACK_POINTER } },
		    body = { 0 };
	*bytes = -1;
	while (path.address && path.address < search->address && path.sp.base) {
		size_t size;
		struct instruction instruction;
		const uint8_t *code = image_bytes(search->image, path.address, &size);
		TRY_ALLOC(decoder_read(search->decoder, EM_X86_64, code, size, path.address,
				       &instruction));
		path.address += instruction.size;
		if (!instruction.branch)
			follow(&explorer, &path, &instruction);
		if (!instruction.branch || instruction_calls(&instruction))
			continue;
		/* A large frame may be made in a loop, a page at a time. */
		if (instruction.branch == BRANCH_CONDITIONAL &&
		    (body.address ? path.sp.bytes != body.sp.bytes
				  : instruction.target < path.address && path.sp.bytes <= -4096))
			return NULL;
		body = body.address ? body : path;
		path.sp = body.sp;
		path.fp = body.fp;
	}
	if (path.address == search->address && path.sp.base && path.sp.bytes <= 0 &&
	    path.sp.bytes > INT32_MIN)
		*bytes = -path.sp.bytes;
	return NULL;
}
