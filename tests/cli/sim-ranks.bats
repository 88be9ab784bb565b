#!/usr/bin/env bats
# Ranks on the simulated PMU: the uncore, the passes of a saved plan, and top-down trees.
# shellcheck disable=SC2016,SC2154

load sim

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export PERFTALLY_CATALOG=${PERFTALLY_CATALOG:-${BUILD:-$BATS_TEST_DIRNAME/../../build}/perftally.catalog}
	on icelake
}

# launch STEP ARGUMENT...: four ranks, two a node. Rank R works for R + 1 times $MS milliseconds.
launch() {
	local rank
	for rank in 0 1 2 3; do
		SLURM_JOB_ID=7 SLURM_STEP_ID=$1 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=$rank \
			SLURM_LOCALID=$((rank % 2)) SLURMD_NODENAME=node$((rank / 2)) \
			perftally_sim "${@:2}" -o out/ -- work "time=$(((rank + 1) * ${MS:-1}))ms${PHASE-}"
	done
}

# merged STATUS OPTION...
merged() {
	run "-$1" --separate-stderr "$SIM_BUILD/../../perftally" merge --format json "${@:2}" out
}

@test "one rank a node counts the uncore, and the others lack nothing" {
	uncore=uncore_imc/cas_count_read/
	run -0 launch 0 stat --strict -e "instructions,$uncore" --formula "twice=2 * uncore_imc@cas_count_read@"
	[[ $output == "" ]]
	[[ $(jq -sc 'map(.counts[1].status)' out/*) == '["exact","not-counted","exact","not-counted"]' ]]
	sum=$(jq -s 'map(.counts[1].value) | add' out/*)
	merged 0 --strict
	holds ".hosts == 2 and .counts[0].sum == 20000000 and
		(.counts[1] | .status == \"exact\" and .of_node and .ranks == 2 and .sum > 0 and (.sum / $sum - 1 | fabs) < 1e-9) and
		(.metrics[] | select(.name == \"twice\") | .status == \"exact\" and .ranks == 2)"
	holds '.slowest_hosts | map([.host, .ranks, .value]) == [["node1", 2, 3500000], ["node0", 2, 1500000]]'

	sed -i s/node1/node0/ out/*
	merged 0
	holds '.counts[1].ranks == 1 and any(.notes[]; .text | contains("counted more than once"))'
	rm out/rank-{0,2}.json
	merged 1
	holds '.counts[1] | .status == "not-counted" and .sum == null'
}

@test "with -a, one rank a node counts its CPUs" {
	launch 0 stat -a -e cycles
	[[ $(jq -sc 'map(.counts[0].status)' out/*) == '["exact","not-counted","exact","not-counted"]' ]]
	merged 0
	holds '.counts[0] | .status == "exact" and .ranks == 2 and .sum >= 8000000'
	launch 1 stat -C 0 -e cycles
	merged 0
	holds 'any(.notes[]; .text | contains("in the sums several times"))'
}

@test "a launch for each pass of a saved plan gives every count exactly" {
	perftally_sim stat --save-plan plan.json -e "$(events 20),task-clock"
	[[ $(jq .passes plan.json) == 3 ]]
	for pass in 3 1 2; do
		run -0 launch $pass stat --use-plan plan.json --pass $pass --strict
		[[ $output == "" ]]
	done
	merged 0
	holds '.ranks == 4 and .passes == 3 and .same_work and .counts[20].sum == 10000000 and
		all(.counts[:20][]; .status == "exact" and .sum == truth(10000) and .max == truth(4000))'
	[[ $(jq -r '.counts[:20] | map(.event) | join(",")' <<<"$output") == "$(events 20)" ]]

	MS=2 launch 4 stat --use-plan plan.json --pass 2 -e "$(events 20),task-clock"
	merged 0
	holds '(.same_work | not) and ([.counts[:20][] | select(.pass == 2) | .status] | unique) == ["estimated"]'

	rm out/*pass-2.json out/rank-1.pass-3.json
	merged 1
	holds '.missing == [{first: 0, last: 3, pass: 2}, {first: 1, last: 1, pass: 3}] and .same_work and
		(.counts[:20] | group_by(.pass) | map(map(.status) | unique)) == [["not-counted"], ["exact"], ["partial"]]'

	perftally_sim stat --save-plan other.json -e "$(events 19)"
	launch 5 stat --use-plan other.json --pass 2
	merged 125
	[[ $stderr == *"more than one job"* ]]
}

@test "passes join where counts are narrowed to user mode" {
	on icelake user
	perftally_sim stat --save-plan plan.json -e "instructions,$(events 12)" 2>/dev/null
	for pass in 1 2; do
		launch $pass stat --use-plan plan.json --pass $pass 2>/dev/null
	done
	merged 0
	holds '.same_work and (.counts[:13] | all(.status == "exact" and (.event | endswith(":u")))) and
		all(.counts[]; .status != "not-counted")'
}

@test "a plan that is not for this run is refused" {
	perftally_sim stat --save-plan plan.json -e "$(events 12)"
	jq '.options += ["--pre=touch ran"]' plan.json >pre.json
	echo '{' >cut.json
	for call in '--pass 1:needs --use-plan' '--use-plan plan.json:needs --pass' \
		'--use-plan plan.json --pass 3:no pass 3: it has 2' '--use-plan none --pass 1:No such file' \
		'--use-plan plan.json --pass 1 -e cycles:for other events' '--use-plan cut.json --pass 1:not JSON' \
		'--use-plan pre.json --pass 1:chooses no events' '--use-plan plan.json --pass 1 --passes:cannot go'; do
		# shellcheck disable=SC2086
		run -125 perftally_sim stat ${call%%:*} -- work time=1ms
		[[ $output == *"${call#*:}"* ]]
	done
	run -125 perftally_sim topdown --use-plan plan.json --pass 1 -- work time=1ms
	[[ $output == *"is no plan for topdown"* ]]
}

@test "the job's tree follows from the sums, weighted by each rank's cycles" {
	[[ -f $PERFTALLY_CATALOG ]] || skip "there is no catalog"
	PHASE=,bound=latency launch 0 topdown
	SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3 SLURM_LOCALID=1 \
		perftally_sim topdown -o out/ -- work time=14ms,bound=icache
	share=$(jq -s 'map(.nodes[] | select(.name == "backend_bound") | .value) | (6 * .[0] + 14 * .[3]) / 20' out/*)
	merged 0
	holds '.nodes[] | select(.name == "backend_bound") | .critical_ranks == 3 and .min_rank == 3 and (.max | round) == 75'
	run -0 "$SIM_BUILD/../../perftally" topdown --import - --format json <<<"$output"
	holds ".nodes[] | select(.name == \"backend_bound\") | .status == \"exact\" and (.value - $share | fabs) < 0.01"

	rm -r out
	perftally_sim topdown -l 3 --save-plan plan.json
	for ((pass = 1; pass <= $(jq .passes plan.json); pass++)); do
		PHASE=,bound=latency launch $pass topdown --use-plan plan.json --pass $pass
	done
	merged 0
	run -0 "$SIM_BUILD/../../perftally" topdown --import - -l 3 --format json <<<"$output"
	holds '.bottlenecks[0].path == ["backend_bound", "memory_bound", "dram_bound"]'
}
