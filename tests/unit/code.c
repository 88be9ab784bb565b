/* What instructions do, and the chains that they make. */
#include <elf.h>
#include <stdio.h>

#include "binary/code/chain.h"
#include "unit.h"

enum {
	LOAD = 1,
	SLOT = 2,
	TABLE = 4,
	START = 0x1000,
};

struct one {
	const char *name, *hex;
	unsigned traits, vector_bits, branch;
};

static const struct one x86_ones[] = {
	{ "lock xadd [rdi], eax", "f00fc107", TRAIT_LOAD | TRAIT_STORE | TRAIT_LOCK, 0,
	  BRANCH_NONE },
	{ "xchg [rdi], eax", "8707", TRAIT_LOAD | TRAIT_STORE | TRAIT_LOCK, 0, BRANCH_NONE },
	{ "lea rax, [rdi+8]", "488d4708", 0, 0, BRANCH_NONE },
	{ "nop dword ptr [rax]", "0f1f00", 0, 0, BRANCH_NONE },
	{ "test [rdi], eax", "8507", TRAIT_LOAD, 0, BRANCH_NONE },
	{ "movups [rdi], xmm0", "0f1107", TRAIT_STORE, 128, BRANCH_NONE },
	{ "vmovsd [rdi], xmm0", "c5fb1107", TRAIT_STORE, 0, BRANCH_NONE },
	{ "vaddps ymm0, ymm1, [rdi]", "c5f45807", TRAIT_LOAD, 256, BRANCH_NONE },
	{ "setne [rdi]", "0f9507", TRAIT_STORE, 0, BRANCH_NONE },
	{ "jne .", "75fe", 0, 0, BRANCH_CONDITIONAL },
	{ "notrack jmp rax", "3effe0", 0, 0, BRANCH_INDIRECT_JUMP },
	{ "call [rax]", "ff10", TRAIT_LOAD, 0, BRANCH_INDIRECT_CALL },
	{ "rep ret", "f3c3", 0, 0, BRANCH_RETURN },
	{ "syscall", "0f05", 0, 0, BRANCH_SYSTEM_CALL },
	{ "vpdpbusd zmm0, zmm1, zmm2", "62f2754850c2", 0, 512, BRANCH_NONE },
	{ "vpternlogd ymm16, ymm17, ymm18, 0x96", "62a3752025c296", 0, 256, BRANCH_NONE },
	{ "vaddpd zmm0, zmm1, zmm2, {rz-sae}", "62f1f57858c2", 0, 512, BRANCH_NONE },
	{ "vaddph ymm0, ymm1, ymm2", "62f5742858c2", 0, 256, BRANCH_NONE },
	{ "kmovq k1, rax", "c4e1fb92c8", 0, 0, BRANCH_NONE },
	{ "rdpkru", "0f01ee", 0, 0, BRANCH_NONE },
};

static const struct one arm64_ones[] = {
	{ "stxr w1, x0, [x2]", "407c01c8", TRAIT_STORE | TRAIT_LOCK, 0, BRANCH_NONE },
	{ "ldaddal x0, x1, [x2]", "4100e0f8", TRAIT_LOAD | TRAIT_STORE | TRAIT_LOCK, 0,
	  BRANCH_NONE },
	{ "casal x0, x1, [x2]", "41fce0c8", TRAIT_LOAD | TRAIT_STORE | TRAIT_LOCK, 0, BRANCH_NONE },
	{ "ldapr x0, [x1]", "20c0bff8", TRAIT_LOAD, 0, BRANCH_NONE },
	{ "ldr q0, [x0]", "0000c03d", TRAIT_LOAD, 128, BRANCH_NONE },
	{ "add v0.2s, v0.2s, v1.2s", "0084a10e", 0, 64, BRANCH_NONE },
	{ "ld1w z0.s, p0/z, [x0]", "00a040a5", TRAIT_LOAD, VECTOR_SCALABLE, BRANCH_NONE },
	{ "st1w z0.s, p0, [x0]", "00e040e5", TRAIT_STORE, VECTOR_SCALABLE, BRANCH_NONE },
	{ "tbz x0, #3, .", "00001836", 0, 0, BRANCH_CONDITIONAL },
	{ "blr x1", "20003fd6", 0, 0, BRANCH_INDIRECT_CALL },
	{ "braa x1, x2", "22081fd7", 0, 0, BRANCH_INDIRECT_JUMP },
	{ "retaa", "ff0b5fd6", 0, 0, BRANCH_RETURN },
};

struct iteration {
	const char *name, *hex;
	double cycles;
	unsigned through;
};

static const struct iteration x86_iterations[] = {
	/* mov rax, [rax]; test rax, rax */
	{ "a pointer chase", "488b004885c0", 5, LOAD },
	/* mov eax, [rdi+rax*4]; inc rcx */
	{ "a chase by index", "8b048748ffc1", 5, LOAD },
	/* movzx eax, al; mov eax, [rdi+rax*4] */
	{ "a small table cannot miss", "0fb6c08b0487", 5, TABLE },
	/* imul rax, rdx; add rax, rcx; dec rsi */
	{ "a serial multiply", "480fafc24801c848ffce", 4 },
	/* imul rax, rdx, 7; dec rsi */
	{ "three operands do not read the first", "486bc20748ffce", 1 },
	/* mul rcx */
	{ "mul has hidden operands", "48f7e1", 3 },
	/* xor edx, edx; div rcx */
	{ "so has div", "31d248f7f1", 16 },
	/* add rax, [rdi]; add rdi, 8 */
	{ "a load beside the chain", "4803074883c708", 1 },
	/* xor eax, eax; imul rax, rdx */
	{ "zeroing breaks a chain", "31c0480fafc2", 0 },
	/* vpxor xmm0, xmm1, xmm1; vmulsd xmm1, xmm0, xmm2 */
	{ "also of vectors", "c5f1efc1c5fb59ca", 0 },
	/* mov rcx, rax; imul rcx, rcx; mov rax, rcx */
	{ "moves are free", "4889c1480fafc94889c8", 3 },
	/* imul rax, rax; mov al, cl */
	{ "a byte merges with its register", "480fafc088c8", 3 },
	/* cvtsi2sd xmm0, rax; mulsd xmm0, xmm1 */
	{ "a conversion merges too", "f2480f2ac0f20f59c1", 9 },
	/* movsd xmm0, [rdi]; mulsd xmm0, xmm1 */
	{ "a scalar load does not", "f20f1007f20f59c1", 0 },
	/* vfmadd231pd ymm0, ymm1, [rdi] */
	{ "a fused multiply adds to its target", "c4e2f5b807", 4 },
	/* vmulpd zmm0{k1}, zmm1, zmm2 */
	{ "a mask keeps lanes", "62f1f54959c2", 4 },
	/* vmulpd zmm0{k1}{z}, zmm1, zmm2 */
	{ "unless it zeroes them", "62f1f5c959c2", 0 },
	/* cmp rax, rcx; cmovl rax, rdx */
	{ "through the flags", "4839c8480f4cc2", 2 },
	/* mov rax, [rsi]; adc rax, rdx; setb bl; bt ebx, 0; dec rcx */
	{ "dec leaves the carry", "488b064811d00f92c30fbae30048ffc9", 3 },
	/* imul rax, rax; mov rcx, rax; mov rax, rdx; mov rdx, rcx */
	{ "over two iterations", "480fafc04889c14889d04889ca", 1.5 },
	/* mov rax, [rbp-8]; imul rax, rax; mov [rbp-8], rax */
	{ "a variable on the stack", "488b45f8480fafc0488945f8", 8, SLOT },
	/* mov rax, [rbp-8]; imul rax, rax; mov [rbp-16], rax */
	{ "not its neighbour", "488b45f8480fafc0488945f0", 0 },
	/* add qword ptr [rip+0x100], 1 */
	{ "a global", "4883050001000001", 6, SLOT },
	/* mov rax, [rbp-8]; mov rdx, [rax]; inc rdx; mov rcx, [rbp-8]; mov [rcx], rdx */
	{ "through a fixed pointer", "488b45f8488b1048ffc2488b4df8488911", 6, SLOT },
	/* add qword ptr [rdi], 1; add rdi, 8 */
	{ "an array is no variable", "488307014883c708", 1 },
	/* mov rax, [rbp-8]; mov rax, [rax]; mov [rbp-8], rax */
	{ "an unoptimised chase", "488b45f8488b00488945f8", 10, LOAD | SLOT },
	/* imul rax, rax; call rbx */
	{ "a call ends what it may change", "480fafc0ffd3", 0 },
	/* imul r12, r12; call rbx */
	{ "but not the rest", "4d0fafe4ffd3", 3 },
};

static const struct iteration arm64_iterations[] = {
	/* ldr x0, [x0]; subs x1, x1, #1 */
	{ "a pointer chase", "000040f9210400f1", 4, LOAD },
	/* ldr w0, [x1, w0, uxtw #2] */
	{ "a chase by index", "205860b8", 4, LOAD },
	/* ldp x1, x0, [x0] */
	{ "a chase by the second of a pair", "010040a9", 4, LOAD },
	/* ldr x2, [x0], #8; add x1, x1, x2 */
	{ "a stepped base does not wait for its load", "028440f82100028b", 1 },
	/* ldr x2, [x0, #8]! */
	{ "nor before it", "028c40f8", 1 },
	/* madd x0, x0, x1, x2 */
	{ "a serial multiply", "0008019b", 3 },
	/* madd x0, x1, x2, x0 */
	{ "a sum of products", "2000029b", 1 },
	/* fmla v0.2d, v1.2d, v2.2d */
	{ "of vectors", "20cc624e", 2 },
	/* mul x1, x0, x0; cmp x0, x1 */
	{ "cmp writes no register", "017c009b1f0001eb", 0 },
	/* mul x1, x0, x0; str x0, [x1] */
	{ "nor does a store", "017c009b200000f9", 0 },
	/* mul x0, x0, x0; movk x0, #1, lsl #16 */
	{ "movk keeps the rest", "007c009b2000a0f2", 4 },
	/* mov v0.d[1], x0; fmul v0.2d, v0.2d, v1.2d */
	{ "a lane keeps the rest", "001c184e00dc616e", 7 },
	/* movi v0.2d, #0; fmul d0, d0, d1 */
	{ "zeroing breaks a chain", "00e4006f0008611e", 0 },
	/* eor x0, x0, x0, lsr #7 */
	{ "a shifted operand", "001c40ca", 2 },
	/* cmp x0, x1; csel x0, x2, x3, lt */
	{ "through the flags", "1f0001eb40b0839a", 2 },
	/* ldr x0, [sp, #8]; mul x0, x0, x0; stp x1, x0, [sp] */
	{ "a variable on the stack", "e00740f9007c009be10300a9", 7, SLOT },
	/* adrp x0, 0; add x0, x0, #16; ldr x1, [x0]; add x1, x1, #1; adrp x2, 0; str x1, [x2, #16]
	 */
	{ "a global", "0000009000400091010040f92104009102000090410800f9", 5, SLOT },
};

static struct decoder *decoder;

struct code {
	uint8_t bytes[64];
	size_t size;
};

static void decode(struct body *body, unsigned machine, struct code *code)
{
	assert_succeeds(body_add(body, decoder, machine, code->bytes, code->size, START));
	REQUIRE(body->count, "no instructions");
}

static void decode_hex(struct body *body, unsigned machine, const char *hex)
{
	struct code code = { 0 };
	for (; *hex; hex += 2)
		code.bytes[code.size++] = strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
	decode(body, machine, &code);
}

/* These hold whether capstone knows the instruction or not. */
static void check_ones(unsigned machine, const struct one *ones, size_t count)
{
	for (const struct one *one = ones; one < ones + count; one++) {
		AUTO(body_free) struct body body = { 0 };
		decode_hex(&body, machine, one->hex);
		const struct instruction *at = body.instructions;
		unsigned traits = at->traits & (TRAIT_LOAD | TRAIT_STORE | TRAIT_LOCK);
		REQUIRE(body.count == 1 && traits == one->traits &&
				at->vector_bits == one->vector_bits && at->branch == one->branch,
			"%s: %u instructions, traits %x, %u bits, branch %u", one->name, body.count,
			traits, at->vector_bits, at->branch);
	}
}

TEST(instructions_are_classed)
{
	check_ones(EM_X86_64, x86_ones, COUNT_OF(x86_ones));
	check_ones(EM_AARCH64, arm64_ones, COUNT_OF(arm64_ones));
}

static struct chain longest_of(const struct body *body, unsigned machine)
{
	AUTO(arena_free) struct arena arena = { 0 };
	instruction_path path = { 0 };
	for (uint32_t i = 0; i < body->count; i++)
		assert_true(VEC_PUSH(&arena, &path, &body->instructions[i]));
	struct chain longest, chase;
	double *no_samples;
	assert_true(ARENA_NEW(&arena, no_samples, path.count));
	assert_succeeds(chains_find(&arena, machine, &path, no_samples, &longest, &chase));
	assert_true(chase.chases || !longest.chases);
	return longest;
}

static void check_chains(unsigned machine, const struct iteration *all, size_t count)
{
	for (const struct iteration *each = all; each < all + count; each++) {
		AUTO(body_free) struct body body = { 0 };
		decode_hex(&body, machine, each->hex);
		struct chain chain = longest_of(&body, machine);
		unsigned through = (chain.chases ? LOAD : chain.through_load * TABLE) |
				   chain.through_slot * SLOT;
		REQUIRE(chain.cycles == each->cycles && through == each->through,
			"%s: %g cycles, through %u", each->name, chain.cycles, through);
	}
}

TEST(chains_are_followed)
{
	check_chains(EM_X86_64, x86_iterations, COUNT_OF(x86_iterations));
	check_chains(EM_AARCH64, arm64_iterations, COUNT_OF(arm64_iterations));
}

TEST(any_bytes_are_covered_exactly)
{
	unsigned short seed[3] = { 4, 5, 6 };
	for (int round = 0; round < 2000; round++) {
		unsigned machine = round % 2 ? EM_X86_64 : EM_AARCH64;
		struct code code = { .size = 1 + nrand48(seed) % sizeof(code.bytes) };
		for (size_t i = 0; i < code.size; i++)
			code.bytes[i] = nrand48(seed);
		AUTO(body_free) struct body body = { 0 };
		decode(&body, machine, &code);
		const struct instruction *last = &body.instructions[body.count - 1];
		assert_int_equal(last->address + last->size, START + code.size);
		assert_true(longest_of(&body, machine).cycles >= 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(instructions_are_classed),
		cmocka_unit_test(chains_are_followed),
		cmocka_unit_test(any_bytes_are_covered_exactly),
	};
	assert_succeeds(decoder_need(&decoder));
	int failures = cmocka_run_group_tests(tests, NULL, NULL);
	decoder_free(decoder);
	return failures;
}
