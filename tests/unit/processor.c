#include "processor.h"

#include <limits.h>
#include <stdio.h>

#include "events/vendor.h"
#include "host/files.h"
#include "host/machine/cpu.h"
#include "unit.h"

model_vec processor_models(struct catalog *catalog)
{
	model_vec rows = { 0 }, models = { 0 };
	assert_succeeds(catalog_open(catalog));
	if (!catalog_is_built(catalog)) {
		print_message("there is no catalog: run make catalog\n");
		skip();
	}
	assert_succeeds(catalog_models(catalog, &rows));
	VEC_EACH(row, &rows) {
		bool repeated = false;
		VEC_EACH(model, &models)
			repeated |= text_equal((*model)->name, (*row)->name);
		assert_true(repeated || VEC_PUSH(&catalog->arena, &models, *row));
	}
	return models;
}

static void put_x86_identity(struct catalog *catalog, const struct catalog_model *model)
{
	char id[64], text[128];
	int vendor = (int)strcspn(model->pattern, "-");
	unsigned family = (unsigned)strtoul(model->pattern + vendor + 1, NULL, 10);
	for (unsigned i = 0; i < 512; i++) {
		const struct catalog_model *found;
		unsigned number = i / 2, stepping = i % 2 * 7;
		snprintf(id, sizeof(id), "%.*s-%u-%X-%X", vendor, model->pattern, family, number,
			 stepping);
		if (!cpu_id_matches(model->pattern, id))
			continue;
		assert_succeeds(catalog_match(catalog, id, &found));
		if (!found || !text_equal(found->name, model->name))
			continue;
		snprintf(text, sizeof(text),
			 "vendor_id\t: %.*s\ncpu family\t: %u\nmodel\t\t: %u\nmodel name\t: CPU @ "
			 "2.00GHz\nstepping\t: %u",
			 vendor, model->pattern, family, number, stepping);
		fixture_put(text, "/proc/cpuinfo");
		return;
	}
	fail_msg("no CPU is a %s", model->name);
}

/* @files is lines of "name text". */
static void put_files(const char *folder, const char *files)
{
	char name[64], text[64];
	for (int length; sscanf(files, "%63s %63s%n", name, text, &length) == 2; files += length)
		fixture_put(text, "%s/%s", folder, name);
}

/*
 * Where Linux's drivers differ between generations, these are the widest fields. Only the
 * cores' are right to the bit, and the first 16 bits of Intel's uncore.
 */
static const char x86_formats[] =
	"event config:0-7,32-35 umask config:8-15,40-47 edge config:18 any config:21 inv config:23 "
	"cmask config:24-31 offcore_rsp config1:0-63 ldlat config1:0-15 frontend config1:0-23 "
	"in_tx config:32 in_tx_cp config:33 eq config:36 offmodule_rsp config1:0-63";
static const char device_formats[] =
	"event config:0-7,21,32-36 umask config:8-15,32-63 edge config:18 tid_en config:19 inv "
	"config:23 "
	"thresh config:24-31 occ_sel config:14-15 ch_mask config:36-47 fc_mask config:48-50 "
	"filter_opc config1:52-60 filter_nc config1:62 filter_tid config1:0-9 filter_state "
	"config1:17-26 "
	"filter_band0 config1:0-7 filter_band1 config1:8-15 filter_band2 config1:16-23 "
	"filter_band3 config1:24-31 "
	"enallslices config:46 enallcores config:47 sliceid config:48-50 threadmask config:56-57 "
	"rdwrmask config:8-9 axi_id config1:0-15 axi_mask config1:16-31 eventid config:16-26 type "
	"config:0-15";

static void put_pmu(const char *name, const char *formats, const char *files)
{
	static unsigned type = TYPE_DEVICE;
	char folder[128], path[PATH_MAX], text[64];
	snprintf(folder, sizeof(folder), PMU_FOLDER "/%s", name);
	snprintf(text, sizeof(text), "%u",
		 text_equal(name, "cpu") || text_equal(name, "cpu_core") ? PERF_TYPE_RAW : type++);
	fixture_put(text, "%s/type", folder);
	put_files(folder, files);
	snprintf(path, sizeof(path), "%s/format", folder);
	snprintf(text, sizeof(text), "../../formats/%s", formats);
	fixture_link(text, path);
}

static bool has_event(const struct catalog_model *model, const char *name)
{
	size_t first;
	return model_find_event(model, name, &first);
}

static bool has_third_kind(const struct catalog_model *model)
{
	for (size_t i = 0; i < model->event_count; i++)
		if (text_equal(model_event(model, i).pmu, "cpu_lowpower"))
			return true;
	return false;
}

#define TOPDOWN(name, mask) " events/topdown-" name " event=0,umask=" #mask

static void put_x86(const struct catalog_model *model, bool hybrid)
{
	const char *folder = hybrid ? PMU_FOLDER "/cpu_core" : PMU_FOLDER "/cpu";
	put_files(PMU_FOLDER "/../formats/core", x86_formats);
	put_pmu(strrchr(folder, '/') + 1, "core", hybrid ? "cpus 0-1" : "");
	if (hybrid)
		put_pmu("cpu_atom", "core", has_third_kind(model) ? "cpus 2" : "cpus 2-3");
	if (has_third_kind(model))
		put_pmu("cpu_lowpower", "core", "cpus 3");
	if (has_event(model, "TOPDOWN.SLOTS"))
		put_files(folder,
			  "events/slots event=0,umask=4" TOPDOWN("retiring", 0x80)
				  TOPDOWN("bad-spec", 0x81) TOPDOWN("fe-bound", 0x82)
					  TOPDOWN("be-bound", 0x83) TOPDOWN("heavy-ops", 0x84)
						  TOPDOWN("br-mispredict", 0x85)
							  TOPDOWN("fetch-lat", 0x86)
								  TOPDOWN("mem-bound", 0x87));
	if (has_event(model, "RTM_RETIRED.START"))
		put_files(folder,
			  "events/cycles-t event=0x3c,in_tx=1 events/cycles-ct "
			  "event=0x3c,in_tx=1,in_tx_cp=1 "
			  "events/tx-start event=0xc9,umask=1 events/el-start event=0xc8,umask=1");
	put_pmu("msr", "device", "events/tsc event=0 events/aperf event=1 events/smi event=4");
	put_pmu("power", "device", "cpumask 0 events/energy-pkg event=2 events/energy-ram event=3");
	static const char *const sleepers[] = { "cstate_core", "cstate_module", "cstate_pkg" };
	for (size_t i = 0; i < COUNT_OF(sleepers); i++) {
		put_pmu(sleepers[i], "device", "cpumask 0");
		for (int state = 1; state <= 10; state++)
			if (state != 4 && state != 5)
				fixture_put("event=1", PMU_FOLDER "/%s/events/c%d-residency",
					    sleepers[i], state);
	}
}

/* An identifier that @compatible matches: itself, or the start of its first choice. */
static void put_identifier(const char *pmu, const char *compatible)
{
	char text[64];
	compatible += *compatible == '(';
	snprintf(text, sizeof(text), "%.*s",
		 (int)strcspn(compatible, strchr(compatible, '*') ? "|.)" : ""), compatible);
	fixture_put(text, PMU_FOLDER "/%s/identifier", pmu);
}

/* The first instance of a kind has the events that metrics take from sysfs. */
static void put_device(const char *kind, const char *compatible)
{
	char name[64];
	int length = (int)strcspn(kind, ","), number = 0;
	do {
		if (kind[length])
			snprintf(name, sizeof(name), "%.*s1_%s%d", length, kind, kind + length + 1,
				 number++);
		else if (strstr(kind, "_0") || strstr(kind, "_1"))
			snprintf(name, sizeof(name), "%s", kind);
		else
			snprintf(name, sizeof(name), "%s%s%d", kind,
				 text_after(kind, "imx") ? "" : "_", number++);
	} while (compatible && host_exists(NULL, PMU_FOLDER "/%s", name));
	if (host_exists(NULL, PMU_FOLDER "/%s", name))
		return;
	put_pmu(name, "device", "cpumask 0");
	if (compatible)
		put_identifier(name, compatible);
	static const char *const aliases[][2] = {
		{ "imx8_ddr0", "axid-read" },
		{ "imx8_ddr0", "axid-write" },
		{ "imx9_ddr0", "eddrtq_pm_wr_beat_filt" },
		{ "imx9_ddr0", "eddrtq_pm_rd_beat_filt0" },
		{ "imx9_ddr0", "eddrtq_pm_rd_beat_filt1" },
		{ "imx9_ddr0", "eddrtq_pm_rd_beat_filt2" },
		{ "arm_cmn_0", "dtc_cycles" },
	};
	for (size_t i = 0; i < COUNT_OF(aliases); i++)
		if (text_equal(name, aliases[i][0]))
			fixture_put("event=1", PMU_FOLDER "/%s/events/%s", name, aliases[i][1]);
	for (int i = 0; i < 10 && text_equal(name, "imx9_ddr0"); i++)
		fixture_put("event=1", PMU_FOLDER "/%s/events/ddrc_pm_%d", name, i);
}

/* One instance of each kind of device. Gives whether the model has kinds of core. */
static bool put_devices(struct arena *arena, const struct catalog_model *model)
{
	VEC(struct vendor_event) kinds = { 0 };
	size_t first;
	/* Before Ice Lake, the first cbox has the clock, though some tables give it a PMU as well.
	 */
	bool hybrid = false, has_clock = model_find_event(model, "UNC_CLOCK.SOCKET", &first) == 1;
	for (size_t i = 0; i < model->event_count; i++) {
		struct vendor_event event = model_event(model, i);
		bool skipped = vendor_is_core_event(&event) ||
			       (!has_clock && text_equal(event.pmu, "uncore_clock"));
		hybrid |= text_equal(event.pmu, "cpu_atom");
		VEC_EACH(kind, &kinds)
			skipped |= text_equal(kind->pmu, event.pmu) &&
				   text_equal(kind->compatible, event.compatible);
		if (skipped)
			continue;
		assert_true(VEC_PUSH(arena, &kinds, event));
		put_device(event.pmu, event.compatible);
	}
	return hybrid;
}

struct machine *processor_use(struct catalog *catalog, const struct catalog_model *model)
{
	struct machine *machine = fixture_use_empty();
	put_files(CPU_FOLDER,
		  "present 0-3 smt/active 1 cpu0/topology/core_siblings_list 0-3 "
		  "cpu0/topology/thread_siblings_list 0-1 cpu2/topology/thread_siblings_list 2-3");
	put_files(PMU_FOLDER "/../formats/device", device_formats);
	bool hybrid = put_devices(&catalog->arena, model);
	if (text_after(model->pattern, "0x")) {
		fixture_put(model->pattern, CPU_FOLDER "/cpu0/regs/identification/midr_el1");
		put_files(PMU_FOLDER "/../formats/core", "event config:0-15");
		put_pmu("armv8_pmuv3_0", "core", "cpus 0-3 caps/slots 0x00000005");
	} else {
		put_x86_identity(catalog, model);
		put_x86(model, hybrid);
	}
	return machine;
}
