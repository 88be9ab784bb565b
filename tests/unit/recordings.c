/* The reader of perf.data. */
#include <byteswap.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/stats/random.h"
#include "binary/perfdata/zstd.h"
#include "host/files.h"
#include "sample/samples/load.h"
#include "tape.h"
#include "unit.h"

static const struct {
	const char *name;
	uint64_t samples;
	const char *event;
} corpus[] = {
	{ "lpd-sleep.compressed.pipe", 8, "cycles:P" },
	{ "lpd-sleep", 7, "cycles:Pu" },
	{ "quipper-armv7.perf_3.14-3.8", 700, "cycles" },
	{ "quipper-branch-4.14", 13, "cycles:ppp" },
	{ "quipper-branch_stack_spec", 8, "rc4" },
	{ "quipper-callgraph-3.8", 1768, "cycles" },
	{ "quipper-ctx_switch_namespaces-4.14", 2, "cycles" },
	{ "quipper-group_desc-4.14", 13, "cache-references" },
	{ "quipper-hw_and_sw-3.4", 4941, "cycles" },
	{ "quipper-hybrid_topology", 7, "cpu_core/cycles:ppp/" },
	{ "quipper-i686-3.4", 703, "cycles" },
	{ "quipper-intel_pt-4.14", 15, "intel_pt//" },
	{ "quipper-lost_samples-4.4", 191, "cycles:pp" },
	{ "quipper-piped.header_features_aligned-6.12", 9, "cycles:u" },
	{ "quipper-piped.lost_samples-4.4", 191, "cycles" },
	{ "quipper-raw_callgraph_branch-3.4", 513, "cycles" },
	{ "simpleperf-perf_g_fp", 10, "cycles" },
	{ "simpleperf-perf_lbr", 19, "cpu-cycles" },
	{ "simpleperf-perf_with_add_counter", 12, "cpu-cycles" },
	{ "simpleperf-two_process_perf", 271, "cpu-cycles" },
};

/* No binary or symbol of this machine is to be found. */
static const struct sample_sums_request offline = { { "/nonexistent", "/nonexistent" },
						    true,
						    true };

static const char *corpus_path(const char *name)
{
	static char path[PATH_MAX];
	const char *folder = getenv("PERFTALLY_CORPUS");
	if (!folder || !*folder)
		skip();
	snprintf(path, sizeof(path), "%s/perfdata/%s.data", folder, name);
	return path;
}

struct seen {
	size_t samples, changes;
	uint64_t ip_sum;
	char damage[200];
	void (*check)(const struct sample *sample);
};

static struct tally_error *see_sample(void *context, const struct sample *sample)
{
	struct seen *seen = context;
	seen->samples++;
	seen->ip_sum += sample->ip;
	if (seen->check)
		seen->check(sample);
	return NULL;
}

static struct tally_error *see_change(void *context, const struct change *change)
{
	((struct seen *)context)->changes += change->kind == CHANGE_NAME;
	return NULL;
}

static struct seen walk_open(struct recording *recording, void (*check)(const struct sample *))
{
	struct seen seen = { .check = check };
	assert_succeeds(recording_walk(recording,
				       &(struct record_visitor){ see_sample, see_change, &seen }));
	snprintf(seen.damage, sizeof(seen.damage), "%s", recording->damage ?: "");
	return seen;
}

static struct seen walk(const char *path, void (*check)(const struct sample *))
{
	AUTO(recording_close) struct recording recording = { 0 };
	assert_succeeds(recording_open(&recording, path));
	return walk_open(&recording, check);
}

static void assert_refused(const char *path, const char *cause)
{
	struct recording recording;
	struct tally_error *error = recording_open(&recording, path);
	REQUIRE(error, "not refused as: %s", cause);
	assert_contains(error->cause, cause);
	assert_non_null(error->remedy);
	tally_error_free(error);
}

TEST(every_corpus_file_has_its_listed_samples)
{
	for (size_t i = 0; i < COUNT_OF(corpus); i++) {
		AUTO(sample_sums_free) struct sample_sums sums = { 0 };
		assert_succeeds(sample_sums_load(&sums, corpus_path(corpus[i].name), &offline));
		REQUIRE(!sums.recording.damage, "%s: %s", corpus[i].name, sums.recording.damage);
		assert_int_equal(sums.samples, corpus[i].samples);
		assert_string_equal(sums.recording.events.items->name, corpus[i].event);
		assert_int_equal(sums.lost != 0, strstr(corpus[i].name, "lost_samples") ||
							 strstr(corpus[i].name, "g_fp"));
	}
}

TEST(simpleperf_keeps_symbols_in_either_form)
{
	static const struct {
		const char *name, *file;
		uint64_t offset_to_address;
		struct recorded_symbol first;
	} cases[] = {
		{ "simpleperf-perf_lbr",
		  "/home/user00/lbr_test_loop",
		  0x1000,
		  { 0x18c0, 145, "main" } },
		{ "simpleperf-two_process_perf",
		  "/apex/com.android.runtime/lib64/bionic/libc.so",
		  0,
		  { 0x4032c, 112, "malloc" } },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(recording_close) struct recording recording = { 0 };
		assert_succeeds(recording_open(&recording, corpus_path(cases[i].name)));
		const struct recorded_file *file = recording_find_file(&recording, cases[i].file);
		REQUIRE(file && file->symbols.count, "no symbols of %s", cases[i].file);
		assert_int_equal(file->offset_to_address, cases[i].offset_to_address);
		assert_int_equal(file->symbols.items->address, cases[i].first.address);
		assert_int_equal(file->symbols.items->size, cases[i].first.size);
		assert_string_equal(file->symbols.items->name, cases[i].first.name);
	}
}

static struct tape plain_tape(void)
{
	struct tape tape = tape_start();
	tape_event(&tape, (struct perf_event_attr){ .sample_type = PERF_SAMPLE_IP }, 1);
	return tape;
}

static void add_samples(struct tape *tape, size_t count)
{
	for (size_t i = 1; i <= count; i++)
		tape_record(tape, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, WORDS(i));
}

enum {
	LONG_ATTR = 200,
	FILE_DATA = sizeof(struct perfdata_header) + LONG_ATTR + sizeof(struct perfdata_section),
	FILE_SAMPLES = 10,
	SAMPLE_SIZE = 16,
	FILE_FEATURES = FILE_DATA + FILE_SAMPLES * SAMPLE_SIZE,
};

/* As a future perf might write it: with a longer attr, and an unknown feature before a known one.
 */
static struct tape file_tape(void)
{
	struct tape tape = { 0 };
	struct perfdata_header header = {
		PERFDATA_MAGIC,
		sizeof(header),
		FILE_DATA - sizeof(header),
		.events = { sizeof(header), FILE_DATA - sizeof(header) },
		.data = { FILE_DATA, FILE_FEATURES - FILE_DATA },
		.features = { 1 << FEATURE_HOSTNAME, 1 << 20,
			      1 << FEATURE_SIMPLEPERF_META_INFO % 64 },
	};
	tape_put(&tape, &header, sizeof(header));
	uint8_t attr[LONG_ATTR];
	memset(attr, 0xff, sizeof(attr));
	memcpy(attr, &(struct perf_event_attr){ .size = LONG_ATTR, .sample_type = PERF_SAMPLE_IP },
	       sizeof(struct perf_event_attr));
	tape_put(&tape, attr, sizeof(attr));
	tape_put(&tape, WORDS(0, 0));
	add_samples(&tape, FILE_SAMPLES);
	static const char names[] = "event_type_info\0ticks,0,0";
	uint64_t at = FILE_FEATURES + 3 * sizeof(struct perfdata_section);
	tape_put(&tape, WORDS(at, 8, at + 8, 8, at + 16, sizeof(names)));
	tape_put(&tape, "\4\0\0\0box\0whatever", 16);
	tape_put(&tape, names, sizeof(names));
	return tape;
}

TEST(longer_attrs_and_unknown_features_are_skipped_by_size)
{
	struct tape tape = file_tape();
	AUTO(recording_close) struct recording recording = { 0 };
	assert_succeeds(recording_open(&recording, tape_finish(&tape)));
	assert_string_equal(recording.host, "box");
	assert_string_equal(recording.events.items->name, "ticks");
	assert_int_equal(walk_open(&recording, NULL).samples, FILE_SAMPLES);
	assert_null(recording.damage);
}

TEST(the_date_that_version_0_1_wrote_is_read)
{
	struct tape tape = plain_tape();
	tape_record(&tape, RECORD_FEATURE, 0, WORDS(224, 1234567));
	AUTO(recording_close) struct recording recording = { 0 };
	assert_succeeds(recording_open(&recording, tape_finish(&tape)));
	assert_int_equal(recording.ended, 1234567);
}

TEST(unknown_records_and_payloads_are_skipped_by_size)
{
	static const uint8_t payload[300001];
	struct tape tape = plain_tape();
	tape_record(&tape, 63, 0, WORDS(1, 2));
	tape_record(&tape, 200, 0, "odd", 3);
	add_samples(&tape, 1);
	tape_record(&tape, RECORD_FEATURE, 0, WORDS(99, 1));
	tape_record(&tape, RECORD_AUXTRACE, 0, WORDS(sizeof(payload), 0, 0, 0, 0));
	tape_put(&tape, payload, sizeof(payload));
	tape_record(&tape, RECORD_TRACING_DATA, 0, WORDS(24));
	tape_put(&tape, payload, 24);
	tape_record(&tape, RECORD_FIRST_OF_SIMPLEPERF + 99, 2, WORDS(0));
	tape_put(&tape, payload, 2 << 16);
	add_samples(&tape, 2);
	struct seen seen = walk(tape_finish(&tape), NULL);
	assert_string_equal(seen.damage, "");
	assert_int_equal(seen.ip_sum, 1 + 1 + 2);
}

TEST(a_file_cut_anywhere_is_refused_or_keeps_what_is_whole)
{
	struct tape tape = file_tape();
	for (size_t size = 0; size < tape.size; size++) {
		const char *path = tape_path_of(tape.bytes, size);
		if (size < FILE_DATA) {
			assert_refused(path, size ? "truncated" : "empty");
			continue;
		}
		struct seen seen = walk(path, NULL);
		assert_int_equal(seen.samples, MIN((size - FILE_DATA) / SAMPLE_SIZE, FILE_SAMPLES));
		assert_contains(seen.damage, "cut off");
	}
	free(tape.bytes);
}

TEST(a_killed_recorder_leaves_its_whole_records)
{
	struct tape tape = file_tape();
	((struct perfdata_header *)tape.bytes)->data.size = 0;
	tape.size = FILE_FEATURES - 3;
	struct seen seen = walk(tape_finish(&tape), NULL);
	assert_int_equal(seen.samples, FILE_SAMPLES - 1);
	assert_contains(seen.damage, "never finished");
}

TEST(a_file_may_shrink_while_it_is_read)
{
	struct tape tape = file_tape();
	const char *path = tape_finish(&tape);
	AUTO(recording_close) struct recording recording = { 0 };
	assert_succeeds(recording_open(&recording, path));
	assert_int_equal(truncate(path, FILE_DATA + 3 * SAMPLE_SIZE), 0);
	struct seen seen = walk_open(&recording, NULL);
	assert_int_equal(seen.samples, 3);
	assert_contains(seen.damage, "cut off");
}

TEST(corrupt_records_are_left_out)
{
	struct tape tape = plain_tape();
	tape_record(&tape, PERF_RECORD_SAMPLE, 0, "", 0);
	tape_record(&tape, PERF_RECORD_COMM, 0, WORDS(1, UINT64_MAX));
	add_samples(&tape, 2);
	tape_put(&tape, WORDS(0, 0));
	add_samples(&tape, 2);
	struct seen seen = walk(tape_finish(&tape), NULL);
	assert_int_equal(seen.samples, 2);
	assert_int_equal(seen.changes, 0);
	assert_contains(seen.damage, "corrupt");
}

TEST(what_is_no_recording_is_refused)
{
	assert_refused(tape_path_of(WORDS(bswap_64(PERFDATA_MAGIC), bswap_64(16))), "byte order");
	assert_refused(tape_path_of("hello\n", 6), "not a perf.data");
	assert_refused(tape_path_of(WORDS(PERFDATA_MAGIC, 16)), "no event");
	assert_refused("/dev/zero", "not a perf.data");
	assert_refused("/", "folder");
	assert_refused("/nonexistent", "No such file");
}

TEST(a_pipe_can_be_walked_twice)
{
	struct tape tape = plain_tape();
	add_samples(&tape, 5);
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], tape.bytes, tape.size), tape.size);
	close(ends[1]);
	free(tape.bytes);
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
	AUTO(recording_close) struct recording recording = { 0 };
	assert_succeeds(recording_open(&recording, path));
	close(ends[0]);
	for (int pass = 0; pass < 2; pass++)
		assert_int_equal(walk_open(&recording, NULL).samples, 5);
	assert_int_equal(recording.events.count, 1);
}

static void check_every_field(const struct sample *sample)
{
	const uint64_t found[] = {
		sample->event,
		sample->ip,
		(uint64_t)sample->pid,
		(uint64_t)sample->tid,
		sample->time,
		sample->address,
		(uint64_t)sample->cpu,
		sample->period,
		sample->count_count,
		sample->counts[1].event,
		sample->counts[1].value,
		sample->chain_length,
		sample->chain[1],
		sample->branch_count,
		sample->branches->to,
		sample->registers[1],
		sample->stack_size,
		sample->stack[8],
		sample->weight,
		sample->data_source,
	};
	const uint64_t expected[] = { 1,  10, 11, 12, 13, 14, 15, 16, 2,  0,
				      18, 2,  20, 1,  22, 24, 9,  26, 27, 28 };
	for (size_t i = 0; i < COUNT_OF(found); i++)
		assert_int_equal(found[i], expected[i]);
}

TEST(every_field_of_a_sample_is_found)
{
	struct tape tape = tape_start();
	tape_event(&tape, (struct perf_event_attr){ .sample_type = PERF_SAMPLE_IDENTIFIER }, 70);
	tape_event(&tape,
		   (struct perf_event_attr){
			   .sample_type = ((1 << 25) - 1) & ~PERF_SAMPLE_WEIGHT,
			   .read_format = (1 << 5) - 1,
			   .branch_sample_type = 1 << 17 | 1 << 19, /* an index, and counters */
			   .sample_regs_user = 0x101,
		   },
		   71);
	tape_record(&tape, PERF_RECORD_SAMPLE, 0,
		    WORDS(71, 10, PAIR(11, 12), 13, 14, 71, 71, 15, 16));
	tape_more(&tape, WORDS(2, 0, 0, 17, 71, 0, 18, 70, 0)); /* counts */
	tape_more(&tape, WORDS(2, 19, 20));			/* chain */
	tape_more(&tape, WORDS(PAIR(12, 0), 0));		/* raw */
	tape_more(&tape, WORDS(1, 0, 21, 22, 0, 0));		/* branches */
	tape_more(&tape, WORDS(PERF_SAMPLE_REGS_ABI_64, 23, 24, 16, 25, 26, 9));
	tape_more(&tape, WORDS(PAIR(27, 99), 28, 0, 0, 0, 0, 0, 0, 0));
	struct seen seen = walk(tape_finish(&tape), check_every_field);
	assert_string_equal(seen.damage, "");
	assert_int_equal(seen.samples, 1);
}

/* Cuts the packed stream at places that have nothing to do with its records. */
static void add_packed(struct tape *tape, uint32_t type, const struct tape *records, size_t times)
{
	struct zstd_stream *zstd;
	assert_succeeds(zstd_start(1, &zstd));
	for (size_t i = 0; i < times; i++) {
		ZSTD_inBuffer in = { records->bytes, records->size };
		for (bool done = false; !done;) {
			uint8_t piece[1001];
			ZSTD_outBuffer out = { piece, sizeof(piece) };
			assert_succeeds(zstd_pack(zstd, &in, &out, &done));
			size_t size = out.pos;
			tape_record(tape, type, 0, &size, type == RECORD_COMPRESSED2 ? 8 : 0);
			tape_more(tape, piece, size);
			tape_more(tape, "padding", type == RECORD_COMPRESSED2 ? -size % 8 : 0);
		}
	}
	zstd_free(zstd);
}

static struct tape packed_tape(uint32_t type, size_t samples)
{
	struct tape tape = plain_tape(), records = { 0 };
	add_samples(&records, samples);
	add_packed(&tape, type, &records, 1);
	free(records.bytes);
	return tape;
}

TEST(records_span_the_pieces_of_both_compressed_forms)
{
	const size_t count = 30000;
	for (uint32_t type = RECORD_COMPRESSED; type <= RECORD_COMPRESSED2; type += 2) {
		struct tape tape = packed_tape(type, count);
		struct seen cut = walk(tape_path_of(tape.bytes, tape.size - 9), NULL);
		assert_in_range(cut.samples, 1, count - 1);
		assert_contains(cut.damage, "cut off");
		cut = walk(tape_path_of(tape.bytes, tape.record), NULL);
		assert_in_range(cut.samples, 1, count - 1);
		assert_contains(cut.damage, "cut off");
		struct seen whole = walk(tape_finish(&tape), NULL);
		assert_string_equal(whole.damage, "");
		assert_int_equal(whole.ip_sum, count * (count + 1) / 2);
	}
}

TEST(a_decompression_bomb_is_given_up)
{
	struct tape tape = plain_tape(), records = { 0 };
	for (int i = 0; i < 10000; i++)
		tape_record(&records, PERF_RECORD_COMM, 0, WORDS(1, 'x'));
	add_packed(&tape, RECORD_COMPRESSED, &records, 100);
	free(records.bytes);
	struct seen seen = walk(tape_finish(&tape), NULL);
	assert_contains(seen.damage, "far more");
	assert_in_range(seen.changes, 1, 100000);
}

static void mutate(uint8_t *bytes, size_t *size, uint64_t *seed)
{
	static const uint64_t extremes[] = {
		0, 1, 8, INT32_MAX, UINT32_MAX, 1ULL << 61, UINT64_MAX
	};
	for (uint64_t left = 1 + random_below(seed, 8); left; left--) {
		/* The header and the features are small, and have most of the structure. */
		size_t places = *size - 8, near = random_below(seed, MIN(places, 2000));
		size_t at = (size_t[]){ near, places - near,
					random_below(seed, places) }[random_below(seed, 3)];
		if (random_below(seed, 2))
			bytes[at] ^= 1 << random_below(seed, 8);
		else
			memcpy(bytes + at / 4 * 4,
			       &extremes[random_below(seed, COUNT_OF(extremes))],
			       1U << random_below(seed, 4));
	}
	if (!random_below(seed, 8))
		*size = random_below(seed, *size);
}

/* The sanitizers are the main judge. PERFTALLY_MUTATIONS asks for a longer run. */
static void survive_mutations(const void *original, size_t size)
{
	uint64_t seed = size, rounds = 40, loaded = 0;
	text_to_u64(getenv("PERFTALLY_MUTATIONS") ?: "40", 10, &rounds);
	AUTO_FREE uint8_t *bytes = malloc(size);
	for (uint64_t round = 0; round < rounds; round++) {
		size_t kept = size;
		mutate(memcpy(bytes, original, size), &kept, &seed);
		AUTO(sample_sums_free) struct sample_sums sums = { 0 };
		struct tally_error *error =
			sample_sums_load(&sums, tape_path_of(bytes, kept), &offline);
		REQUIRE(!error || error->code == TALLY_ERROR_INVALID, "%s", error->cause);
		loaded += !error;
		tally_error_free(error);
		VEC_EACH(bucket, &sums.buckets)
			assert_true(bucket->event < sums.recording.events.count &&
				    bucket->stack < sums.stacks.count &&
				    bucket->thread < sums.threads.count);
	}
	assert_true(loaded > 0);
}

TEST(mutated_files_do_no_harm)
{
	struct tape tapes[] = { file_tape(), packed_tape(RECORD_COMPRESSED2, 2000) };
	for (size_t i = 0; i < COUNT_OF(tapes); i++) {
		survive_mutations(tapes[i].bytes, tapes[i].size);
		free(tapes[i].bytes);
	}
}

TEST(mutated_corpus_files_do_no_harm)
{
	for (size_t i = 0; i < COUNT_OF(corpus); i++) {
		const char *path = corpus_path(corpus[i].name);
		AUTO(arena_free) struct arena arena = { 0 };
		size_t size;
		const char *bytes = host_read_all(NULL, &arena, &size, "%s", path);
		REQUIRE(bytes, "cannot read %s", path);
		survive_mutations(bytes, size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_corpus_file_has_its_listed_samples),
		cmocka_unit_test(simpleperf_keeps_symbols_in_either_form),
		cmocka_unit_test(longer_attrs_and_unknown_features_are_skipped_by_size),
		cmocka_unit_test(the_date_that_version_0_1_wrote_is_read),
		cmocka_unit_test(unknown_records_and_payloads_are_skipped_by_size),
		cmocka_unit_test(a_file_cut_anywhere_is_refused_or_keeps_what_is_whole),
		cmocka_unit_test(a_killed_recorder_leaves_its_whole_records),
		cmocka_unit_test(a_file_may_shrink_while_it_is_read),
		cmocka_unit_test(corrupt_records_are_left_out),
		cmocka_unit_test(what_is_no_recording_is_refused),
		cmocka_unit_test(a_pipe_can_be_walked_twice),
		cmocka_unit_test(every_field_of_a_sample_is_found),
		cmocka_unit_test(records_span_the_pieces_of_both_compressed_forms),
		cmocka_unit_test(a_decompression_bomb_is_given_up),
		cmocka_unit_test(mutated_files_do_no_harm),
		cmocka_unit_test(mutated_corpus_files_do_no_harm),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
