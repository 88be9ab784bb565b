#!/usr/bin/env bats
# The calls of the other commands fail in turn, by fail-each; sim-errors.bats has stat's passes.
# shellcheck disable=SC2016

load sim

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# each [OPTION]... -- COMMAND [ARGUMENT]...
each() {
	local options=()
	while [[ $1 != -- ]]; do
		options+=("$1") && shift
	done
	"$BATS_TEST_DIRNAME/fail-each" "${options[@]}" "$SIM_BUILD/perftally-sim" "$2" --format json "${@:3}"
}

WORK=(work 'time=400us,cpu=0' 'time=600us,cpu=3')

@test "a file of sysfs that fails is not taken for one that is missing" {
	on icelake
	each --calls file --most 100 --within 0.02 --steady counts -- \
		stat -a --per-socket -e instructions,power/energy-pkg/,uncore_imc/event=4/ "${WORK[@]}"
	on icelake 'fail call=file errno=EMFILE'
	run -125 perftally_sim stat -e uncore_imc/event=4/ work
	[[ $output == *"too many open files to read /"*"ulimit -n"* ]]
}

# same_or_refused ARGUMENT...: whichever file fails, the answer is the usual one, or that failure.
same_or_refused() {
	local right calls nth said
	right=$(PERFTALLY_SIM="log file=calls" perftally_sim "$@" 2>&1)
	calls=$(awk '$1 == "file" { print $2 }' calls)
	((calls > 0))
	for ((nth = 1; nth <= calls; nth++)); do
		said=$(PERFTALLY_SIM="fail call=file nth=$nth errno=EMFILE" perftally_sim "$@" 2>&1) || true
		[[ $said == "$right" || $said == "perftally: "*[Tt]"oo many open files"* ]] ||
			{ echo "$*, with file $nth failing: $said" && false; }
	done
}

@test "no failed file changes a plan, a list or the counters unseen" {
	on biglittle
	same_or_refused stat --plan -M TopdownL1
	same_or_refused catalog
	on alderlake
	same_or_refused counters
	same_or_refused list pmu
}

@test "no failed file changes a setting, a CPU or the tracepoints unseen" {
	on icelake
	same_or_refused tune status
	same_or_refused list tracepoint
	same_or_refused stat --plan -C 1 -e cycles
	on icelake 'fail call=file nth=5 errno=EMFILE'
	run -125 perftally_sim tune status
}

@test "stat: CPUs, kinds of core, intervals and rotation" {
	on alderlake
	each --steady counts -- stat -A -e cycles,instructions "${WORK[@]}" time=1ms,cpu=5
	on skylake
	each --within 0.02 -- stat -a -I 10 -e cycles,instructions work time=25ms
	each --steady counts -- stat -e "task-clock,$(events 6)" work time=30ms
}

# To a trial, EINVAL and the like are the kernel's way to say that a group does not fit.
@test "counters" {
	on skylake
	each --open-errors EMFILE,EACCES --most 12 -- counters
}

@test "doctor, holders and list" {
	on zen4
	each --most 3 -- doctor
	each -- holders
	each --most 3 -- list sw
}

@test "bench" {
	on skylake
	each --within 0.02 -- bench --seed 1 --runs 3 -e "$(events 6)" -N 'work time=1ms' 'work time=2ms'
}

@test "topdown and profile" {
	on icelake
	each --most 4 --within 0.01 -- topdown --drill work time=2ms,bound=icache,cpu=0
	each --most 3 --status 1 --within 0.01 --steady '^1 counts (instructions|cycles)' --report out/counts.json -- \
		profile -o out --steps counts,system,timeline -- work time=2ms,cpu=0
}

@test "export" {
	on skylake busy
	"$BATS_TEST_DIRNAME/fail-each" --report out.prom --within 0.02 "$SIM_BUILD/perftally-sim" export \
		--once --interval 0.1 -e cycles,instructions -o out.prom
}
