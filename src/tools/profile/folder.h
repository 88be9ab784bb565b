/* A profile's folder: the fixed names of its files, and the manifest that says what was done. */
#pragma once

#include "count/engine/request.h"
#include "host/storage/output.h"
#include "report/render.h"

/* Each holds what the command beside it writes. Any but the manifest can be missing. */
#define FOLDER_MANIFEST "manifest.json"
#define FOLDER_SETUP "setup.json"	    /* doctor */
#define FOLDER_COUNTS "counts.json"	    /* stat -r */
#define FOLDER_SYSTEM "system.json"	    /* stat -a */
#define FOLDER_TIMELINE "timeline.jsonl"    /* stat -I */
#define FOLDER_TOPDOWN "topdown.json"	    /* topdown --drill --all */
#define FOLDER_SAMPLES "samples.data"	    /* record -g */
#define FOLDER_RETAKE "samples-again.data"  /* until it replaces that */
#define FOLDER_ANNOTATION "annotation.json" /* annotate */
#define FOLDER_LOOPS "loops.json"	    /* loops */
#define FOLDER_PAGE "index.html"
#define FOLDER_FINDINGS "findings.json"

/* What save_waits() makes of the samples of time: its sums, and three files of stacks. */
#define FOLDER_WAITS "waits.json"
#define FOLDER_STALLS "stalls-stacks.json"
#define FOLDER_HOLDERS "holders-stacks.json"
#define FOLDER_BUSIEST "busiest-stacks.json"

/* What a step that samples leaves. */
struct recording_files {
	const char *data, *summary; /* record -g */
	const char *functions;	    /* report */
	const char *lines;	    /* report --sort function,line */
	const char *folded;	    /* the same, --format folded */
	const char *stacks;	    /* stackfile_write() */
};

/* Their names: for the samples of time, and for those of a step that samples something else. */
#define NAMES_OF_TIME                                                                              \
	FOLDER_SAMPLES, "samples-record.json", "functions.json", "lines.json", "stacks.folded",    \
		"stacks.json"
#define NAMES_OF(step)                                                                             \
	step ".data", step "-record.json", step ".json", step "-lines.json", step ".folded",       \
		step "-stacks.json"
#define FILES_OF_TIME ((struct recording_files){ NAMES_OF_TIME })
#define FILES_OF(step) ((struct recording_files){ NAMES_OF(step) })

/* Whether shares of this event's samples are shares of CPU time. */
bool stands_for_time(const char *event);

enum step_state {
	STEP_DONE,
	STEP_SKIPPED,
	STEP_FAILED, /* its files may be there, and hold a part */
};

const char *step_state_name(enum step_state state);

const char *target_name(enum target_kind target);

struct step_record {
	const char *name;
	enum step_state state;
	const char *reason, *remedy; /* either may be NULL */
	bool needless;		     /* it was not asked for, or had nothing to look into */
	size_t runs;		     /* of the command; 0 if it shared another step's */
};

struct manifest {
	enum target_kind target;
	const char *processes; /* of TARGET_TASKS: "1234,1235" */
	const char *process;   /* the first one's command line; or NULL */
	const char *children;  /* that they had already, and that were left out; or NULL */
	const char *recording; /* that the folder was made from, without any run; or NULL */
	string_vec command;    /* once read, with a NULL after its words */
	const char *started;   /* as 2027-01-31T12:00:00Z */
	const char *host, *cpu, *kernel;
	size_t cpus, runs;
	string_vec variables; /* that were set for runtimes which then ran */
	int exit_status;      /* of the first run that failed, as a shell gives it; or 0 */
	bool failed_after_samples, interrupted;
	const char *other_work; /* how a later run differed, so that only the sampled one is kept */
	VEC(struct step_record) steps;
};

FALLIBLE manifest_read(struct manifest *manifest, struct arena *arena, const char *folder);
FALLIBLE manifest_write(const struct manifest *manifest, const char *folder);

/* NULL without memory. */
const char *folder_file(struct arena *arena, const char *folder, const char *name);

/* Each writes the file @name, whole or not at all. */
FALLIBLE folder_compose(const char *folder, const char *name, output_composer *compose,
			void *context);
FALLIBLE folder_save(const char *folder, const char *name, const struct report *report,
		     enum format format);

/* Keeps every output of this run from replacing what the steps left in the folder at @path. */
void folder_claim(const char *path);

/* A folder that is being filled. A zeroed one can be closed. */
struct folder {
	const char *path;
	int lock;	  /* 0 until it is opened */
	bool made;	  /* it was not there */
	bool has_earlier; /* it holds an earlier profile */
};

/* Takes its .path if that is missing, empty or a profile, and not being filled. Removes nothing. */
FALLIBLE folder_open(struct folder *folder);

/* Fails if a file of the earlier profile is an input of the command @argv. */
FALLIBLE folder_spare_inputs(const struct folder *folder, char *const *argv);

/*
 * Removes the files with the names above, but for the manifest. With a first result that is @kept,
 * the folder also becomes private.
 */
FALLIBLE folder_clear(struct folder *folder, const char *kept);

FALLIBLE folder_remove(const struct folder *folder, const char *name);
FALLIBLE folder_rename(const struct folder *folder, const char *name, const char *new_name);

/* After a failed start: leaves things as folder_open() found them. */
void folder_abandon(struct folder *folder);
void folder_close(struct folder *folder);
