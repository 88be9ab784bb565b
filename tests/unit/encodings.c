/* The catalog's encodings against libpfm's, which has its own reading of the vendors' manuals. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "events/arm.h"
#include "events/vendor.h"
#include "processor.h"
#include "unit.h"

#include <perfmon/pfmlib.h>

/* The bits of an event select register that say when to count, not what: modes, interrupt, enable.
 */
#define CONTROL_BITS UINT64_C(0x30000530000)
#define EVENT_AND_MASK UINT64_C(0xffff)

/* The catalog's model, libpfm's core PMU, and the start of the names of its uncore PMUs. */
static const struct twin {
	const char *model, *core, *uncore;
} twins[] = {
	{ "nehalemep", "nhm" },
	{ "nehalemex", "nhm_ex" },
	{ "westmereep-sp", "wsm" },
	{ "westmereep-dp", "wsm_dp" },
	{ "sandybridge", "snb" },
	{ "jaketown", "snb_ep", "snbep_unc_" },
	{ "ivybridge", "ivb" },
	{ "ivytown", "ivb_ep", "ivbep_unc_" },
	{ "haswell", "hsw" },
	{ "haswellx", "hsw_ep", "hswep_unc_" },
	{ "broadwell", "bdw" },
	{ "broadwellx", "bdw_ep", "bdx_unc_" },
	{ "skylake", "skl" },
	{ "skylakex", "skx", "skx_unc_" },
	{ "cascadelakex", "clx", "skx_unc_" },
	{ "icelake", "icl" },
	{ "icelakex", "icx" },
	{ "sapphirerapids", "spr" },
	{ "bonnell", "atom" },
	{ "silvermont", "slm" },
	{ "goldmont", "glm" },
	{ "snowridgex", "tmt" },
	{ "knightslanding", "knl", "knl_unc_" },
	{ "amdzen1", "amd64_fam17h_zen1" },
	{ "amdzen2", "amd64_fam17h_zen2" },
	{ "amdzen3", "amd64_fam19h_zen3" },
	{ "amdzen4", "amd64_fam19h_zen4" },
};

/*
 * Where they differ. In every case but the first class, ours is the plain reading of the vendor's
 * table, which perf has too. Names are patterns, with spaces between; NULL is for any model.
 */
static struct difference {
	const char *explanation, *models, *names;
	size_t most, seen;
} differences[] = {
	{ "an event of a fixed counter: we give the code by which the kernel knows it, and libpfm "
	  "the counter's pseudo-code or a precise variant",
	  NULL, "INST_RETIRED.ANY CPU_CLK_UNHALTED.THREAD CPU_CLK_UNHALTED.CORE", 7 },
	{ "libpfm gives the event number 0 to all masks of an event of which one is a fixed "
	  "counter's",
	  NULL, "TOPDOWN.*_SLOTS CPU_CLK_UNHALTED.CORE_P CPU_CLK_UNHALTED.REF", 8 },
	{ "the architectural code on one side, and the model's own for the same count on the other",
	  "nehalem* westmere* sandybridge jaketown bonnell",
	  "BR_*_RETIRED.ALL_BRANCHES BR_INST_RETIRED.MISPRED INST_RETIRED.ANY_P", 13 },
	{ "the value for an extra register: libpfm has it as the mask, or sets one that the vendor "
	  "does not",
	  "sapphirerapids", "INT_MISC.UNKNOWN_BRANCH_CYCLES UOPS_RETIRED.MS EXE.AMX_BUSY", 3 },
	{ "one side has a threshold or an inversion that the other lacks, or another way to count "
	  "all cycles or stalls",
	  NULL, "ARITH.I*_ACTIVE PAGE_WALKS.*WALKS UOPS_RETIRED.STALL* UOPS_RETIRED.TOTAL_CYCLES",
	  17 },
	{ "the first Atom: the mask's bits for agents, prefetches and precision, whose defaults "
	  "differ",
	  "bonnell",
	  "BUS_* SNOOP_STALL_DRV.* L1D_CACHE.* PREFETCH.* BOGUS_BR CYCLES_DIV_BUSY HW_INT_RCV",
	  23 },
	{ "one side's mask covers more cases than the other's", NULL,
	  "L2_RQSTS.*_HIT L2_RQSTS.L2_PF_MISS MEM_LOAD_UOPS_LLC_MISS_RETIRED.LOCAL_DRAM "
	  "MEM_TRANS_RETIRED.STORE_SAMPLE UNC_C_TOR_*.IRQ",
	  26 },
	{ "libpfm has two masks the other way round", "ivy* haswellx",
	  "MOVE_ELIMINATION.INT_* UNC_H_BYPASS_IMC.* UNC_M_CAS_COUNT.RD_?MM", 10 },
	{ "libpfm has another event number", NULL,
	  "MEM_LOAD_MISC_RETIRED.UC MACRO_INSTS.FUSIONS_DECODED UNC_P_FREQ_MIN_PERF_P_CYCLES", 5 },
	{ "memory clock ticks: a general counter for us, the fixed one for libpfm", NULL,
	  "UNC_M_CLOCKTICKS", 2 },
	{ "uncore rings: libpfm has the masks of a chip with two virtual rings, or of the other "
	  "ring",
	  NULL, "UNC_*_RING_??_USED.*", 49 },
	{ "uncore memory banks: libpfm has the mask moved by four bits", "haswellx",
	  "UNC_M_??_CAS_RANK?.BANK*", 84 },
	{ "other uncore masks that libpfm has in another bit", "haswellx broadwellx knightslanding",
	  "UNC_C_RING_BOUNCES.* UNC_C_RxR_*_RETRY2.BL_SBO UNC_R?_STALL_NO_SBO_CREDIT.* "
	  "UNC_H_VERT_RING_*.DN_* UNC_M2P_INGRESS_CYCLES_NE.ALL UNC_Q_RxL_FLITS_G0.IDLE",
	  18 },
};

struct encoding {
	uint64_t config, extra;
};

static size_t compared, agreed, unexplained;

static bool matches(const char *patterns, const char *name)
{
	char pattern[64];
	for (int length; sscanf(patterns, "%63s%n", pattern, &length) == 1; patterns += length)
		if (fnmatch(pattern, name, 0) == 0)
			return true;
	return false;
}

static void explain(const char *model, const char *name, struct encoding ours,
		    struct encoding theirs)
{
	for (struct difference *known = differences; known < differences + COUNT_OF(differences);
	     known++) {
		if (matches(known->models ?: "*", model) && matches(known->names, name)) {
			known->seen++;
			return;
		}
	}
	print_error("%s: %s is %#" PRIx64 " with %#" PRIx64 ", and for libpfm %#" PRIx64
		    " with %#" PRIx64 "\n",
		    model, name, ours.config, ours.extra, theirs.config, theirs.extra);
	unexplained++;
}

static bool ask_libpfm(const char *pmu, const char *name, struct encoding *encoding)
{
	char text[256];
	uint64_t codes[8] = { 0 };
	pfm_pmu_encode_arg_t request = { .codes = codes,
					 .count = COUNT_OF(codes),
					 .size = sizeof(request) };
	snprintf(text, sizeof(text), "%s::%s", pmu, name);
	bool known = pfm_get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &request) ==
		     PFM_SUCCESS;
	*encoding = (struct encoding){ codes[0] & ~CONTROL_BITS, codes[1] };
	return known;
}

static bool ask_for_device(const struct twin *twin, const struct vendor_event *known,
			   struct encoding *encoding)
{
	const char *kind = text_after(known->pmu, "uncore_") ?: "";
	kind = text_equal(kind, "cbox")	  ? "cbo"
	       : text_equal(kind, "sbox") ? "sbo"
	       : text_equal(kind, "ubox") ? "ubo"
					  : kind;
	for (int numbered = 0; twin->uncore && numbered < 2; numbered++) {
		char pmu[64];
		snprintf(pmu, sizeof(pmu), "%s%s%s", twin->uncore, kind, numbered ? "0" : "");
		if (ask_libpfm(pmu, known->name, encoding))
			return true;
	}
	return false;
}

static void compare_model(const struct twin *twin, const struct catalog_model *model,
			  struct machine *machine)
{
	AUTO(event_list_free) struct event_list list = { 0 };
	for (size_t i = 0; i < model->event_count; i++) {
		struct vendor_event known = model_event(model, i);
		struct encoding theirs;
		bool core = vendor_is_core_event(&known);
		if (!(core ? ask_libpfm(twin->core, known.name, &theirs)
			   : ask_for_device(twin, &known, &theirs)))
			continue;
		list.events.count = 0;
		assert_succeeds(event_list_parse(&list, machine, known.name));
		REQUIRE(list.events.items->codes.count, "%s has no code", known.name);
		const uint64_t *config = list.events.items->codes.items->config;
		struct encoding ours = { config[0], config[1] };
		if (!core) {
			ours = (struct encoding){ ours.config & EVENT_AND_MASK };
			theirs = (struct encoding){ theirs.config & EVENT_AND_MASK };
		}
		compared++;
		if (ours.config == theirs.config && ours.extra == theirs.extra)
			agreed++;
		else
			explain(model->name, known.name, ours, theirs);
	}
}

TEST(encodings_agree_with_libpfm_or_differ_for_a_known_reason)
{
	struct catalog catalog = { 0 };
	model_vec models = processor_models(&catalog);
	setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
	assert_int_equal(pfm_initialize(), PFM_SUCCESS);
	VEC_EACH(model, &models)
		for (const struct twin *twin = twins; twin < twins + COUNT_OF(twins); twin++)
			if (text_equal(twin->model, (*model)->name))
				compare_model(twin, *model, processor_use(&catalog, *model));
	catalog_close(&catalog);
	pfm_terminate();
	print_message("# both know %zu events, and agree on %zu\n", compared, agreed);
	for (size_t i = 0; i < COUNT_OF(differences); i++)
		print_message("# %4zu  %s\n", differences[i].seen, differences[i].explanation);
	assert_int_equal(unexplained, 0);
	for (size_t i = 0; i < COUNT_OF(differences); i++)
		assert_in_range(differences[i].seen, 0, differences[i].most);
	assert_true(agreed > 9000);
}

/* libpfm has Arm's tables only when it is built for Arm. Ours are as independent of the catalog. */
TEST(arm_encodings_agree_with_our_own_table)
{
	struct catalog catalog = { 0 };
	model_vec models = processor_models(&catalog);
	size_t count = 0;
	VEC_EACH(model, &models) {
		for (size_t i = 0; text_after((*model)->pattern, "0x") && i < (*model)->event_count;
		     i++) {
			struct vendor_event known = model_event(*model, i);
			const struct arm_event *own =
				known.pmu ? NULL : arm_event_by_name(known.name);
			uint64_t code;
			REQUIRE(!own || (text_to_u64(text_after(known.terms, "event=") ?: "", 0,
						     &code) &&
					 code == own->code),
				"%s: %s is %s", (*model)->name, known.name, known.terms);
			count += own != NULL;
		}
	}
	catalog_close(&catalog);
	assert_true(count > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(encodings_agree_with_libpfm_or_differ_for_a_known_reason),
		cmocka_unit_test(arm_encodings_agree_with_our_own_table),
	};
	return cmocka_run_group_tests(tests, NULL, fixture_teardown);
}
