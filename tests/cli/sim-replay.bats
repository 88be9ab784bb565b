#!/usr/bin/env bats
# Descriptions of machines, replayed on the simulator: captures, and real ones in $PERFTALLY_CORPUS.
# shellcheck disable=SC2016,SC2030,SC2031

load sim

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

describe() {
	perftally_sim counters
	perftally_sim doctor
	perftally_sim list
	perftally_sim stat --plan -e "cycles,$(events 12)"
	for scope in core cluster cache socket node; do
		perftally_sim stat -a "--per-$scope" -e cycles -o - -- work time=1ms
	done
}

# on_real NAME: a machine of the corpus, which has its CPUs but no PMU.
on_real() {
	[[ -d ${PERFTALLY_CORPUS-}/topology ]] || skip "PERFTALLY_CORPUS names no corpus"
	tar -xzf "$PERFTALLY_CORPUS/topology/$1.tar.gz"
	export PERFTALLY_SIM_MACHINE=$PWD/$1
}

@test "a capture replays as the machine that it was made on" {
	for model in "${SIM_MODELS[@]}"; do
		on "$model"
		describe >original
		perftally_sim doctor --capture capture
		PERFTALLY_SIM_MACHINE=$PWD/capture describe >replayed
		diff original replayed
	done
}

@test "this machine's capture replays with its CPUs" {
	"$SIM_BUILD/../../perftally" doctor --capture capture
	export PERFTALLY_SIM_MACHINE=$PWD/capture PERFTALLY_SIM=
	WORK=time=1ms counted -a -A -e cpu-clock
	holds ".counts | length == $(getconf _NPROCESSORS_ONLN)"
}

@test "real machines have their sockets, nodes, last caches and cores, and each online CPU once" {
	while read -r -u 4 name cpus expected; do
		on_real "$name"
		local found=()
		for scope in socket node cache core; do
			WORK=time=1ms counted -a "--per-$scope" -e cpu-clock
			holds "all(.counts[]; .status == \"exact\") and ([.counts[].cpus] | add) == $cpus"
			found+=("$(jq '.counts | length' <<<"$output")")
		done
		[[ ${found[*]} == "$expected" ]]
	done 4<<-END
		arm-hybrid-dgx-gb10 20 1 1 2 20
		arm-server-128 128 2 4 4 128
		intel-2socket 32 2 2 2 16
		intel-hybrid-6p8e 20 1 1 1 14
		intel-offline-cpu0 17 2 2 2 17
	END
}

@test "a real hybrid's events and formats are read, and its counters measured" {
	on_real intel-hybrid-6p8e
	local pmus=/sys/bus/event_source/devices
	{
		sed "s|^/sys/devices|$pmus|" "$PERFTALLY_CORPUS"/topology/{alderlake,pantherlake}-*.txt
		printf "$pmus/%s\n" cpu_core/{type:4,cpus:0-11} cpu_atom/{type:10,cpus:12-19}
	} >files
	"$SIM_BUILD/sim-machine" ./files "$PERFTALLY_SIM_MACHINE"
	run -0 perftally_sim counters --format json
	holds '[.pmus[] | [.cpus, .general, .fixed]] == [["12-19", 6, 3], ["0-11", 8, 4]]'
	WORK='time=4ms,cpu=11 time=6ms,cpu=12' counted -e instructions,ref-cycles,cpu_core/topdown-retiring/
	holds 'all(.counts[]; .status == "exact")'
	holds '[.counts[] | .value / truth(1000)] == [10, 10, 4]'
}
