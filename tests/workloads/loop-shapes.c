/*
 * Loops of known shape. Tests compile this in several ways, and find a line by the word after it.
 *
 *     loop-shapes TURNS
 */
#include <stdlib.h>

#define APART __attribute__((noinline))
/* Keeps a value in a register of its own, and its loop from being vectorised or summed up. */
#ifdef __OPTIMIZE__
#define HOLD(value) __asm__ volatile("" : "+r"(value))
#else
#define HOLD(value) (void)0
#endif

struct node {
	struct node *next;
};

unsigned long two_loops(unsigned long turns, unsigned long x);
struct node *chase(struct node *node);
unsigned long multiply(unsigned long turns, unsigned long x);
unsigned long sums(const unsigned long *at, const unsigned long *end);
unsigned long nested(unsigned long turns, unsigned long x);
unsigned long inlines(unsigned long turns, unsigned long x);
unsigned long interpret(const unsigned char *code, unsigned long x);
unsigned long threaded(const unsigned char *code, unsigned long x);
unsigned long mostly(const unsigned long *at, unsigned long x);
unsigned long straight(unsigned long x);
void counts(unsigned long turns, unsigned long *counter);

APART unsigned long two_loops(unsigned long turns, unsigned long x)
{
	for (unsigned long i = 0; i < 3 * turns; i++) { /* long */
		x = x * x * x + 1;			/* long-body */
		HOLD(x);
	}
	for (unsigned long i = 0; i < turns; i++) { /* short */
		x = x * x * x + 1;
		HOLD(x);
	}
	return x;
}

APART struct node *chase(struct node *node)
{
	while (node->next) /* chase */
		node = node->next;
	return node;
}

APART unsigned long multiply(unsigned long turns, unsigned long x)
{
	while (turns--) /* multiply */
		x = x * x * x + 1;
	return x;
}

APART unsigned long sums(const unsigned long *at, const unsigned long *end)
{
	unsigned long a = 0, b = 0, c = 0, d = 0;
	for (; at < end; at += 4) { /* sums */
		a += at[0];
		b += at[1];
		c += at[2];
		d += at[3];
		HOLD(a);
	}
	return a ^ b ^ c ^ d;
}

APART unsigned long nested(unsigned long turns, unsigned long x)
{
	for (unsigned long i = 0; i < turns; i++) {	 /* outer */
		for (unsigned long j = 0; j <= i; j++) { /* inner */
			x = x * x + j;
			HOLD(x);
		}
		x ^= i;
	}
	return x;
}

static inline __attribute__((always_inline)) unsigned long square(unsigned long x)
{
	return x * x + 1; /* square */
}

static inline __attribute__((always_inline)) unsigned long stir(unsigned long turns,
								unsigned long x)
{
	for (unsigned long i = 0; i < turns; i++) { /* stir */
		x = square(x);
		HOLD(x);
	}
	return x;
}

static inline __attribute__((always_inline)) int is_odd(unsigned long x)
{
	return (x & 1) != 0;
}

APART unsigned long inlines(unsigned long turns, unsigned long x)
{
	x = stir(turns, x); /* stirs */
	while (is_odd(x)) { /* asks */
		x = x * x / 7 + turns;
		x ^= x >> 9;
	}
	return x;
}

APART unsigned long interpret(const unsigned char *code, unsigned long x)
{
	while (*code) { /* interpret */
		switch (*code++) {
		case 1:
			x *= x;
			break;
		case 2:
			x ^= x >> 3;
			break;
		case 3:
			x /= *code | 1;
			break;
		case 4:
			x = ~x;
			break;
		case 5:
			x += *code;
			break;
		case 6:
			x <<= 2;
			break;
		default:
			break;
		}
	}
	return x;
}

APART unsigned long threaded(const unsigned char *code, unsigned long x)
{
	static const void *const steps[] = { &&stop, &&grow, &&shrink };
	goto *steps[*code++];
grow:
	x *= x;
	goto *steps[*code++];
shrink:
	x /= *code | 1;
	goto *steps[*code++];
stop:
	return x;
}

__attribute__((cold, noinline)) static void rarely(void)
{
	__asm__ volatile("" : : : "memory");
}

APART unsigned long mostly(const unsigned long *at, unsigned long x)
{
	for (; *at; at++) { /* mostly */
		if (*at == x)
			rarely();
		x += *at;
	}
	return x;
}

APART unsigned long straight(unsigned long x)
{
	if (x == 7)
		abort();
	return x * x;
}

APART void counts(unsigned long turns, unsigned long *counter)
{
	while (turns--) /* counts */
		__atomic_fetch_add(counter, 1, __ATOMIC_SEQ_CST);
}

int main(int argc, char **argv)
{
	unsigned long turns = strtoul(argv[argc - 1], NULL, 10), x = 0;
	/* In many rounds, so that a change in the machine's speed touches both loops alike. */
	for (int round = 0; round < 100 + argc; round++) /* rounds */
		x = two_loops(turns / 100, x);
	return x == 3;
}
