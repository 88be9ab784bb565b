#!/usr/bin/env bats
# Targets and splits on simulated machines: sockets, kinds of core, devices and offline CPUs.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load sim

# places SCOPE: the rows' names, with their numbers of CPUs, as -x gives them.
places() {
	perftally_sim stat -x, -a "--per-$1" -e cycles -- work time=1ms 2>&1 | cut -d, -f1,2 | xargs
}

@test "places have perf's names, and their rows add up" {
	on icelake
	[[ $(places socket) == "S0,4 S1,4" && $(places node) == "N0,4 N1,4" ]]
	[[ $(places die) == "S0-D0,4 S1-D0,4" ]]
	[[ $(places core) == "S0-D0-C0,2 S0-D0-C1,2 S1-D0-C0,2 S1-D0-C1,2" ]]
	for scope in core cluster cache die socket node; do
		counted -a --per-$scope -e instructions
		holds '([.counts[].value] | add == 2e7) and all(.counts[]; .status == "exact")'
	done
	on zen4
	[[ $(places cache) =~ ^S0-D0-L3-ID0,4\ S0-D0-L3-ID[1-9],4$ ]]
	[[ $(places cache=l2 | wc -w) == 4 && $(places cluster) == S0-D0-CLS* ]]
}

@test "a package's events are counted once a package" {
	on icelake
	counted -a --per-socket -e power/energy-pkg/,uncore_imc/event=4/
	holds '[.counts[] | .socket] == ["S0", "S0", "S1", "S1"] and all(.counts[]; .status == "exact")'
	holds '(.counts[2].value / .counts[0].value | near(2; 0.01)) and .counts[0].unit == "Joules"'
	first=$(jq '.counts[0].value' <<<"$output")
	for target in -a --scale; do
		counted $target -e power/energy-pkg/
		holds ".counts[0].value | near(3 * $first; 0.05)"
	done
	counted -a -A -e power/energy-pkg/
	holds '.counts | length == 2'
	counted -a --per-pmu -e uncore_imc/event=4/
	holds '[.counts[].event] == ["uncore_imc_0/event=4/", "uncore_imc_1/event=4/"]'
}

@test "a socket's devices are not credited to one of its nodes" {
	local nodes=/sys/devices/system/node
	"$SIM_BUILD/sim-machine" icelake | grep -v ^$nodes >"$BATS_TEST_TMPDIR/clustered"
	printf "$nodes/%s\n" online:0-3 node0/cpulist:0,4 node1/cpulist:1,5 node2/cpulist:2,6 \
		node3/cpulist:3,7 >>"$BATS_TEST_TMPDIR/clustered"
	on icelake
	counted -a --per-node -e uncore_imc/event=4/
	holds '[.counts[].node] == ["N0", "N1"]'
	export PERFTALLY_SIM_MACHINE=$BATS_TEST_TMPDIR/clustered
	counted -a --per-node -e uncore_imc/event=4/,instructions
	holds '[.counts[].node] == ["N0", "N1", "N2", "N3", "S0", "S1"]'
	# Two boxes count 4 a microsecond for 10 ms, and twice that on the second socket.
	holds '(.counts[4].value | near(8e4; 0.01)) and (.counts[5].value | near(16e4; 0.01))'
	# A formula of both has no value, and says why.
	counted -a --per-node --formula 'mixed=uncore_imc@event\=4@ / instructions'
	holds '[.metrics[] | select(.name == "mixed") | [.node, .status]] ==
		[["S0", "not-counted"], ["S1", "not-counted"]]'
}

@test "each device has the rows of what it counts for" {
	on zen4
	counted -a --per-cache -e power/energy-pkg/,amd_l3/event=4/
	holds '[.counts[] | [.cache, .event]] == [["S0", "power/energy-pkg/"],
		["S0-D0-L3-ID0", "amd_l3/event=4/"], ["S0-D0-L3-ID2", "amd_l3/event=4/"]]'
	on skylake
	counted -a --per-core -e power/energy-pkg/,cstate_core/c6-residency/
	holds '[.counts[].core] == ["S0", "S0-D0-C0", "S0-D0-C1"]'
}

@test "a device that names its CPUs has their row" {
	local device=/sys/bus/event_source/devices/arm_dsu_0
	"$SIM_BUILD/sim-machine" biglittle >"$BATS_TEST_TMPDIR/machine"
	printf "$device/%s\n" type:20 cpumask:2 associated_cpus:2-3 format/event:config:0-31 \
		>>"$BATS_TEST_TMPDIR/machine"
	on biglittle
	PERFTALLY_SIM_MACHINE=$BATS_TEST_TMPDIR/machine counted -a --per-cluster -e arm_dsu_0/event=4/
	holds '[.counts[].cluster] == ["S0-D0-CLS1"]'
}

@test "a device that moves from an offline CPU has a gap" {
	on icelake 'offline cpu=2 after=10ms'
	WORK=time=100ms counted -a --per-socket -e uncore_imc/event=4/
	holds '[.counts[].status] == ["exact", "partial"] and (.counts[1].coverage | near(0.8; 0.01))'
}

@test "-C chooses packages by the CPUs that stand for them" {
	on icelake
	counted -a --per-socket -e power/energy-pkg/
	first=$(jq '.counts[0].value' <<<"$output")
	counted -C 0 -e power/energy-pkg/
	holds ".counts[0].value | near($first; 0.05)"
	for split in --scale --per-socket; do
		counted -C 1 $split -e power/energy-pkg/
		holds '[.counts[].status] == ["not-counted"] and (.counts[0].cause | test("none of the CPUs"))'
	done
}

@test "a kind of core's events have rows on its CPUs only" {
	on alderlake
	counted -a -A -e cpu_core/cycles/,cpu_atom/cycles/,instructions
	holds '[.counts | group_by(.event)[] | map(.cpu)] == [[4, 5, 6, 7], [0, 1, 2, 3], [range(8)]]'
	holds 'all(.counts[]; .status == "exact")'
}

@test "a command's rows by CPU are exact, on both kinds of core" {
	for model in skylake alderlake biglittle; do
		on $model
		counted -A -e instructions
		holds 'all(.counts[]; .status == "exact" and .coverage == 1)'
		holds '[.counts[] | select(.value > 0) | [.cpu, .value]] == [[0, 8e6], [3, 12e6]]'
	done
}

@test "--cputype and --no-merge name the kind of core" {
	on alderlake
	WORK="time=4ms time=6ms,cpu=5" counted --cputype atom -e instructions
	holds '[.counts[] | [.event, .value, .status]] == [["cpu_atom/instructions/", 12e6, "exact"]]'
	WORK="time=4ms time=6ms,cpu=5" counted --no-merge -e instructions
	holds '[.counts[] | [.event, .value]] | sort == [["cpu_atom/instructions/", 12e6], ["cpu_core/instructions/", 8e6]]'
	run -125 perftally_sim stat --cputype big work
	[[ $output == *cpu_atom* ]]
}

@test "an offline CPU has no row, and cannot be chosen" {
	on skylake 'offline cpu=2'
	counted -a -A -e cycles
	holds '[.counts[].cpu] == [0, 1, 3] and all(.counts[]; .status == "exact")'
	run -125 perftally_sim stat -C 1-2 work
	[[ $output == *"CPU 2 is offline"* ]]
}

@test "a CPU that goes offline in mid-run is partial, and the others are not" {
	on skylake 'offline cpu=2 after=5ms'
	counted -a -A -e cycles,instructions,cpu-clock
	holds 'all(.counts[]; (.status == "exact") == (.cpu != 2))'
	counted -a -e cycles
	holds '.counts[0].status == "partial"'
}

@test "whole CPUs take turns, also within each interval" {
	on skylake
	WORK=time=200ms counted -a -e "$(events 12)"
	holds '.pinned == false and all(.counts[]; .status == "estimated" and .coverage < 0.6 and .low < .high)'
	holds 'all(.counts[]; truth(200000) as $truth | .value | near($truth; 0.03))'
	WORK=time=200ms counted -a -I 50 --interval-count 3 -e "$(events 12)"
	output=$(jq -s . <<<"$output")
	holds 'length == 3 and all(.[].counts[]; .status == "estimated" and
		(truth(50000) as $truth | .value | near($truth; 0.05)))'
}

@test "perf's layouts show the coverage, and --no-scale what was counted" {
	on skylake
	run -0 perftally_sim stat -B -a -e "$(events 8)" work time=100ms
	[[ $(grep -Ec 'r0[1-8]9c +\([345][0-9]\.[0-9]{2}%\)$' <<<"$output") == 8 ]]
	WORK=time=100ms counted -a --no-scale -e "$(events 8)"
	holds 'all(.counts[]; .status == "partial" and (.value / truth(100000) | near(0.5; 0.3)))'
}

@test "simpleperf: raw names, ratios, --cpu for the events after it, and free counters" {
	on biglittle
	run -0 perftally_sim simpleperf stat --csv -e cpu-cycles,instructions --cpu 0-1 -e raw-ld-spec \
		--cpu 2-3 -e raw-bus-access-shared:u work time=4ms,ipc=2 time=6ms,ipc=2,cpu=3
	[[ ${lines[1]} == 20000000,cpu-cycles,2.000000,GHz, ]]
	[[ ${lines[2]} == "40000000,instructions,0.500000,cycles per instruction," ]]
	[[ ${lines[3]} == $((0x70 * 4000)),raw-ld-spec,* && ${lines[4]} == $((0x62 * 6000)),raw-bus-access-shared:u,* ]]
	run -0 perftally_sim simpleperf stat --print-hw-counter
	[[ ${#lines[@]} == 4 && ${lines[3]} == "There are 7 CPU PMU hardware counters available on cpu 3." ]]
}

@test "intervals keep to a grid, and do not drift" {
	on skylake
	WORK=time=500ms counted -I 1 -e instructions
	output=$(jq -s . <<<"$output")
	holds 'length >= 500'
	holds '[.[:499] | to_entries[] | .value.time * 1000 - .key - 1] | all(0 <= . and . < 0.1)'
}

@test "a command gets its row though procfs does not show it" {
	on icelake
	counted --per-thread -e "$(events 20)"
	holds '.turns > 0 and (.counts | length == 20 and all(.thread == "work" and .value > 0))'
}
