#include "binary/unwind/landmarks.h"

enum {
	X86_LONGEST_CALL = 7, /* without prefixes */
	X86_PUSH_RBP = 0x55,
	START_BYTES = 96,
	CLEARING_BYTES = 24,
	NEARBY_BYTES = 4096,
};

/* The @size bytes at @address, or NULL. */
static const uint8_t *code_at(const struct image *image, uint64_t address, size_t size)
{
	size_t left;
	const uint8_t *code = image_bytes(image, address, &left);
	return left >= size ? code : NULL;
}

static bool is_arm64(const struct image *image)
{
	return image->header.e_machine == EM_AARCH64;
}

/* Of "call r/m", whose ModRM byte is at @modrm. A SIB byte, if it has one, can be read. */
static size_t x86_indirect_size(const uint8_t *modrm)
{
	unsigned mode = *modrm >> 6, base = *modrm & 7;
	bool sib = mode != 3 && base == 4;
	base = sib ? modrm[1] & 7 : base;
	return 2 + sib + (mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0);
}

bool follows_call(const struct image *image, uint64_t address)
{
	if (is_arm64(image)) {
		uint32_t word = 0;
		const uint8_t *code = code_at(image, address - sizeof(word), sizeof(word));
		if (code)
			memcpy(&word, code, sizeof(word));
		/* bl; blr, also with authentication */
		return word >> 26 == 0x25 || (word & 0xfefff000) == 0xd63f0000;
	}
	uint8_t before[X86_LONGEST_CALL + 1] = { 0 }, *end = before + X86_LONGEST_CALL;
	const uint8_t *code = NULL;
	size_t size = X86_LONGEST_CALL;
	while (size && !(code = code_at(image, address - size, size)))
		size--;
	if (code)
		memcpy(end - size, code, size);
	if (end[-5] == 0xe8)
		return true;
	for (size = 2; size <= X86_LONGEST_CALL; size++) {
		const uint8_t *call = end - size;
		if (*call == 0xff && (call[1] & 0x38) == 0x10 &&
		    x86_indirect_size(call + 1) == size)
			return true;
	}
	return false;
}

static bool has_bytes(const struct image *image, uint64_t address, const char *bytes, size_t size)
{
	const uint8_t *code = code_at(image, address, size);
	return code && !memcmp(code, bytes, size);
}

#define HAS_BYTES(image, address, text) has_bytes(image, address, text, sizeof(text) - 1)

bool returns_from_signal(const struct image *image, uint64_t address)
{
	if (is_arm64(image)) /* mov x8, 139; svc 0 */
		return HAS_BYTES(image, address, "\x68\x11\x80\xd2\x01\0\0\xd4");
	return image->header.e_machine == EM_X86_64 && /* mov rax or eax, 15; syscall */
	       (HAS_BYTES(image, address, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") ||
		HAS_BYTES(image, address, "\xb8\x0f\0\0\0\x0f\x05"));
}

bool begins_thread(const struct image *image, uint64_t address)
{
	if (image->header.e_entry && address - image->header.e_entry < START_BYTES)
		return true;
	/* The new thread of a clone() marks its frame as the last, by xor ebp, ebp. */
	const uint8_t *code = code_at(image, address - CLEARING_BYTES, CLEARING_BYTES);
	const uint8_t *call = code ? memmem(code, CLEARING_BYTES, "\x0f\x05", 2) : NULL;
	return call && !is_arm64(image) &&
	       memmem(call, (size_t)(code + CLEARING_BYTES - call), "\x31\xed", 2);
}

/* mov rbp, rsp has two encodings. */
static bool sets_frame_pointer(const uint8_t *code)
{
	return !memcmp(code, "\x48\x89\xe5", 3) || !memcmp(code, "\x48\x8b\xec", 3);
}

size_t x86_distance_to_prologue(const struct image *image, uint64_t address)
{
	const uint8_t *code;
	for (size_t back = 4; back < NEARBY_BYTES && (code = code_at(image, address - back, back));
	     back++)
		if (*code == X86_PUSH_RBP &&
		    (image->header.e_machine == EM_386 ? !memcmp(code + 1, "\x89\xe5", 2)
						       : sets_frame_pointer(code + 1)))
			return back;
	return 0;
}

/* HotSpot first touches the stack that it will need, by mov [rsp-N], eax. Gives what follows. */
static const uint8_t *after_stack_bang(const uint8_t *code)
{
	return memcmp(code, "\x89\x84\x24", 3) ? code : code + 7;
}

int x86_outside_frame(const uint8_t code[PROLOGUE_BYTES])
{
	if (sets_frame_pointer(code))
		return sizeof(uint64_t);
	const uint8_t *push = after_stack_bang(code);
	bool returns = *code == 0xc3 || *code == 0xc2;
	return returns || (*push == X86_PUSH_RBP && sets_frame_pointer(push + 1)) ? 0 : -1;
}

bool x86_last_prologue_borrows(const uint8_t *code, size_t size)
{
	for (; size >= PROLOGUE_BYTES; size--) {
		const uint8_t *start = code + size - PROLOGUE_BYTES,
			      *push = after_stack_bang(start);
		if (push != start && *push == X86_PUSH_RBP)
			return !sets_frame_pointer(push + 1);
	}
	return false;
}
