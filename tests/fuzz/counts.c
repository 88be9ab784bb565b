/* Targets for files of counts and of what to count: imports, the catalog, profiles and more. */
#include <math.h>
#include <sys/stat.h>

#include "../unit/fixture.h"
#include "count/tune/journal.h"
#include "events/catalog/layout.h"
#include "events/catalog/source.h"
#include "fuzz.h"
#include "tools/bench/saved.h"
#include "tools/imports/archive.h"
#include "tools/imports/surroundings.h"
#include "tools/merge/sums.h"
#include "tools/profile/diagnosis.h"

#define CPU "GenuineIntel-6-6A-6"

static void release_archive(struct archive **archive)
{
	archive_close(*archive);
}

struct tally_error *fuzz_imports(struct input_bytes input)
{
	static const char *const definitions[] = {
		"ipc=instructions / cycles",
		"busy=task\\-clock / duration_time",
		"raw=cpu@event\\=0x3c\\,cmask\\=1@ + source_count(uncore_imc@cas_count_read@)",
	};
	AUTO(release_archive) struct archive *archive = NULL;
	TRY(archive_open(fuzz_file("saved", input), "\0\0.,"[input.size % 4], &archive));
	const struct archive_outline *outline = archive_outline(archive);
	AUTO(book_close) struct book book = { 0 };
	AUTO(matcher_free) struct matcher matcher = { outline };
	struct surroundings surroundings = { outline->stated };
	surroundings.circumstances.cpu_id = CPU;
	TRY(surroundings_find(&surroundings, &book, &matcher));
	metric_vec added = { 0 };
	for (size_t i = 0; i < COUNT_OF(definitions); i++)
		EXPECT(!book_define(&book, definitions[i], &added));
	AUTO(metric_set_free)
	struct metric_set set = { .book = &book, .circumstances = surroundings.circumstances };
	fuzz_choose_metrics(&set);
	for (size_t rows = 0;; rows++) {
		const struct archive_row *row;
		const struct metric_result *results;
		TRY(archive_next(archive, &row));
		if (!row) {
			EXPECT(rows == outline->rows);
			return NULL;
		}
		fuzz_touch(row->place);
		for (size_t i = 0; i < row->count; i++) {
			const struct reading *count = &row->counts[i].reading;
			EXPECT(row->counts[i].event < outline->events.count);
			EXPECT(!reading_has_value(count) || isfinite(count->value));
		}
		TRY(matcher_compute(&matcher, &set, row, &results));
		for (size_t i = 0; i < set.chosen.count; i++)
			fuzz_touch(results[i].reading.reason.cause);
	}
}

static struct tally_error *read_mapped(const char *path)
{
	AUTO(catalog_close) struct catalog catalog = { 0 };
	model_vec models = { 0 };
	const struct catalog_model *matched;
	TRY(catalog_open_with(&catalog, path));
	TRY(catalog_models(&catalog, &models));
	TRY(catalog_match(&catalog, CPU, &matched));
	if (matched)
		TRY_ALLOC(VEC_PUSH(&catalog.arena, &models, matched));
	VEC_EACH(model, &models) {
		for (size_t i = 0, first; i < (*model)->event_count; i++) {
			struct vendor_event event = model_event(*model, i);
			fuzz_touch(event.terms);
			fuzz_touch(event.description);
			model_find_event(*model, event.name, &first);
		}
		for (size_t i = 0; i < (*model)->metric_count; i++) {
			fuzz_touch(model_metric(*model, i).formula);
			fuzz_touch(model_metric(*model, i).brief);
		}
	}
	return catalog_check_descriptions(&catalog);
}

static void seal(struct input_bytes file, struct section *section)
{
	if ((size_t)section->offset + section->size <= file.size &&
	    section->offset % SECTION_ALIGNMENT == 0)
		section->checksum = section_checksum(file.text + section->offset, section->size);
}

/* Without right checksums, nothing behind them would be reached. */
static void seal_all(struct input_bytes file)
{
	struct stored_header *header = (void *)file.text;
	struct stored_index *index = (void *)(header + 1);
	struct stored_table *table = (void *)(index + 1);
	if (file.size < sizeof(*header) + sizeof(*index))
		return;
	for (uint32_t i = 0; i < index->table_count && (char *)(table + 1) <= file.text + file.size;
	     i++)
		seal(file, &table++->section);
	seal(file, &index->prose);
	seal(file, &header->index);
}

/* The mapped file, or vendors' files. What those compile to must then be read without a fault. */
struct tally_error *fuzz_catalog(struct input_bytes input)
{
	if (text_after(input.text, CATALOG_MAGIC)) {
		seal_all(input);
		return read_mapped(fuzz_file("mapped", input));
	}
	AUTO(collection_free) struct collection collection = { 0 };
	const char *cpu_id = *input.text == '\f' ? NULL : CPU;
	TRY(source_read(&(struct source){ fuzz_folder("a.json", input), cpu_id }, &collection));
	TRY(collection_write(&collection, "compiled"));
	EXPECT(!read_mapped("compiled"));
	return NULL;
}

struct tally_error *fuzz_baselines(struct input_bytes input)
{
	struct measure metric = { "wall-time", "ns", "all", .resolution = 1, .margin = 1 };
	struct contender contender = { "a" };
	double values[] = { 100, 104, 99, 101, 103, 98, 102, 100 };
	struct trial trials[COUNT_OF(values)], *rounds[COUNT_OF(values)];
	for (size_t i = 0; i < COUNT_OF(values); i++)
		*(rounds[i] = &trials[i]) = (struct trial){ &values[i] };
	AUTO(trials_free)
	struct trials ours = { .metrics = { &metric, 1 },
			       .contenders = { &contender, 1 },
			       .rounds = { rounds, COUNT_OF(rounds) },
			       .machine = { "x86_64", "a CPU", "6.1" } };
	const struct baseline *baseline;
	comparison_vec found = { 0 };
	TRY(saved_load(fuzz_file("baseline", input), &ours, &baseline));
	return verdicts_find(&ours, baseline, 1, &ours.arena, &found);
}

struct tally_error *fuzz_folders(struct input_bytes input)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct diagnosis diagnosis;
	TRY(diagnosis_make(&diagnosis, &arena, fuzz_folder(FOLDER_MANIFEST, input)));
	VEC_EACH(lead, &diagnosis.leads) {
		fuzz_touch(lead->title);
		fuzz_touch(lead->advice);
	}
	return NULL;
}

/* Form feeds part the files. Each is read from a copy, since it need not be terminated. */
struct tally_error *fuzz_merge(struct input_bytes input)
{
	AUTO(parts_free) struct parts parts = { 0 };
	AUTO(selection_free) struct selection selection = { 0 };
	total_vec totals = { 0 };
	for (char *rest = input.text, *file; (file = strsep(&rest, "\f"));) {
		size_t length = strlen(file);
		AUTO_FREE char *copy = strdup(file);
		TRY_ALLOC(copy);
		fuzz_forgive(parts_read(&parts, "a file", copy, length));
	}
	if (!parts.all.count)
		return NULL;
	TRY(selection_make(&selection, &parts,
			   (struct selection_choice){ input.size & 1, input.size & 2 }));
	TRY(sum_up(&totals, &parts, &selection));
	fuzz_touch(selection_list_groups(&selection, &selection.cpus));
	VEC_EACH(total, &totals) {
		fuzz_touch(total->quantity->name);
		fuzz_touch(total->sum.reason.cause);
		EXPECT(!total->valued || total->least <= total->most);
		TRY(total_by_rank(total, &parts, &selection, &(contribution_vec){ 0 }));
	}
	return NULL;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
int __real_fstat(int fd, struct stat *file);
int __wrap_fstat(int fd, struct stat *file);
uid_t __wrap_geteuid(void);

/* The journal is read only by root, and only if it is root's. */
int __wrap_fstat(int fd, struct stat *file)
{
	int result = __real_fstat(fd, file);
	file->st_uid = 0;
	return result;
}

uid_t __wrap_geteuid(void)
{
	return 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* On a made-up machine, and nothing is put back. */
struct tally_error *fuzz_journal(struct input_bytes input)
{
	static bool made;
	if (!made)
		fixture_use_empty();
	made = true;
	fixture_put(input.text, "/run/perftally.journal");
	AUTO(journal_free) struct journal journal = { 0 };
	TRY(journal_inspect(&journal));
	VEC_EACH(entry, &journal.entries) {
		fuzz_touch(entry->change.old);
		EXPECT(entry->damaged || !strstr(entry->change.path, "/../"));
	}
	return NULL;
}
