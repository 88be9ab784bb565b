/* Which processor this is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "host/files.h"

enum cpu_vendor {
	VENDOR_OTHER,
	VENDOR_INTEL,
	VENDOR_AMD
};

struct cpu_model {
	enum cpu_vendor vendor; /* of x86 CPUs */
	unsigned family, model;
	char name[96]; /* may be empty */
};

/* Of the first CPU. */
struct cpu_model cpu_model_read(struct misread *misread);

bool cpu_is_virtual(struct misread *misread);

/* 1 for AMD's first Zen, and so on. 0 for other CPUs, and for models that came after this code. */
unsigned cpu_zen_generation(const struct cpu_model *cpu);

enum {
	MIDR_REVISION = 0x00f0000f, /* the variant and the revision */
};

/* Arm's main ID register of @cpu, or 0. */
uint32_t cpu_midr(struct misread *misread, int cpu);

/* As vendors' tables name a processor: "GenuineIntel-6-6A-6", or a MIDR, "0x00000000410fd4f0". */
struct cpu_id {
	char text[48];
};

/* Of this machine's @cpu. Empty if the machine does not say. */
struct cpu_id cpu_identify(struct misread *misread, int cpu);

/* From what a user typed, in any letter case; the stepping may be left out. */
FALLIBLE cpu_id_parse(const char *typed, struct cpu_id *id);
bool cpu_id_has_stepping(const char *id);

/* The vendor, family and model in an x86 identifier. Zeroed for NULL, and for other vendors. */
struct cpu_model cpu_id_to_model(const char *id);

struct cpu_id cpu_id_of_midr(uint32_t midr);
bool cpu_id_to_midr(const char *id, uint32_t *midr);

/*
 * @pattern is as in a mapfile.csv or in strcmp_cpuid_str(): a regular expression for all of @id, or
 * for all but its stepping; or a MIDR, which stands for that revision and later ones.
 */
bool cpu_id_matches(const char *pattern, const char *id);

/* Patterns may have `( | )`, `[ ]`, `.` and `?`, and `*` or `+` after one character or set. */
bool cpu_pattern_is_valid(const char *pattern);
