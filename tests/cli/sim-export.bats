#!/usr/bin/env bats
# export on x86's counters and devices, which the lab lacks.
# shellcheck disable=SC2016,SC2154

load sim
load ../textfile

setup_file() {
	find_prometheus
}

busy='busy cpu=1'

# after ROUNDS OPTION...: leaves the last file in $output.
after() {
	run -0 --separate-stderr perftally_sim export -o "$BATS_TEST_TMPDIR/x.prom" --rounds "$@"
	output=$(<"$BATS_TEST_TMPDIR/x.prom")
}

@test "the defaults are exact beside the watchdog, and their own counters are not called free" {
	on icelake "watchdog; $busy"
	after 2 --interval 1
	is_well_formed
	shows 'statuses("cpu"; {}) == ["exact"]' 'series("cpu_status") | length == 40' \
		'one("cpu_events_total"; {cpu: "1", event: "cycles"}) | between(3.98e9; 4.01e9)' \
		'one("cpu_clock_seconds_total"; {cpu: "7"}) | between(2; 2.01)' \
		'one("pmu_free_counters"; {pmu: "cpu", cpu: "3", kind: "general"}) == 7' \
		'one("pmu_free_counters"; {pmu: "cpu", cpu: "3", kind: "fixed"}) == 2'
}

@test "events take turns on their ration, and are estimates near the truth" {
	for model in skylake zen4 alderlake; do
		on $model "$busy"
		after 1 --interval 1 -e "$(events 8)"
		shows 'statuses("cpu"; {cpu: "1"}) == ["estimated"]' \
			'series("cpu_events_total"; {cpu: "1"}) | length == 8 and
				all(.value / 1e6 / ((.event[1:3] | tonumber) * 256 + 156) | between(0.98; 1.02))' \
			'[series("pmu_counters", "pmu_free_counters"; {cpu: "1", kind: "general"})[0].value] | .[0] - .[1] == 2'
	done
	on zen4 "$busy"
	after 1 --interval 1 -e "$(events 6)" --counters 6
	shows 'statuses("cpu"; {}) == ["exact"]'
}

@test "only --pin takes counters from a holder" {
	on zen4 "hold count=6; $busy"
	after 1 --interval 1 -e instructions
	shows 'statuses("cpu"; {}) == ["not-counted"]' 'series("cpu_events_total") == []'
	[[ $stderr == *"no counts of instructions: no counter that can count it is free"* ]]
	after 1 --interval 1 -e instructions --pin
	shows 'statuses("cpu"; {}) == ["exact"]'
}

@test "energy and traffic are in joules and bytes, once for each package" {
	on icelake
	after 1 --interval 2 -e power/energy-pkg/,uncore_imc/cas_count_read/
	is_well_formed
	shows 'series("cpu_energy_joules_total") | length == 2 and (.[0].value | between(40; 40.1))' \
		'series("cpu_data_bytes_total") | length == 2 and .[0].value % 64 == 0 and .[0].value > 0' \
		'series("cpu_status") | length == 4'
}

@test "a CPU that may not be used is counted, but not visited" {
	on skylake 'cpuset cpu=0-1'
	after 1 --interval 1 -C 1-2,9
	shows '[series("cpu_status")[].cpu] | unique == ["1", "2"]' '[series("pmu_counters")[].cpu] | unique == ["1"]'
}

@test "a failed call gives an error or a marked count, and leaks no event" {
	for call in open read switch; do
		for nth in 1 9 27 60 120 243; do
			on zen4 "$busy; offline cpu=7 at=500ms; fail call=$call nth=$nth errno=EIO"
			run --separate-stderr perftally_sim export --once -C 1,7 -e cycles
			[[ $status == 125 && $stderr ]] || {
				((status == 0))
				shows 'statuses("cpu"; {cpu: "7"}) != ["exact"]' 'statuses("cpu"; {cpu: "1"}) != ["exact"] or
					(one("cpu_round_events"; {cpu: "1"}) | between(1.99e9; 2.01e9))'
			}
		done
	done
}
