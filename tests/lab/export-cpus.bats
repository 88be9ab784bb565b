#!/usr/bin/env bats
# export on two CPUs of different kinds, of which one comes and goes.
# kernels: 6.12
# shellcheck disable=SC2016,SC2154

load export

setup_file() {
	export_lab_start hybrid
}

setup() {
	lab 'online 1'
}

@test "a CPU that goes, comes back or does both in one round is marked, and counted again" {
	lab 'mkdir /sys/fs/cgroup/one'
	work='inside one taskset -c 1 spin 5000000'
	of_cpu='one("cpu_events_total"; {cpu: "1"})'
	start_export -e instructions:u -G one --inventory 1000
	round "$work"
	shows 'statuses("cpu"; {}) + statuses("cgroup"; {}) == ["exact", "exact"]' "$of_cpu >= 1e7"

	round "$work; online 0"
	shows 'statuses("cpu"; {cpu: "0"}) == ["exact"]' 'statuses("cpu"; {cpu: "1"}) == ["partial"]' \
		'statuses("cgroup"; {}) == ["partial"]' "$of_cpu >= 2e7" 'one("cgroup_events_total") >= 2e7'
	has_not_fallen
	before=$output
	round
	shows 'all(.cpu != "1")' 'statuses("cpu"; {}) == ["partial"]'
	round 'inside one spin 1000000'
	shows 'statuses("cpu"; {}) + statuses("cgroup"; {}) == ["exact", "exact"]'

	round 'online 1'
	shows 'series("cpu_status"; {cpu: "1"}) == []' 'statuses("cgroup"; {}) == ["partial"]'
	round "$work"
	shows "$of_cpu >= 3e7" 'one("cgroup_events_total") >= 3.2e7' 'series("pmu_free_counters"; {cpu: "1"}) != []'
	earlier=$before has_not_fallen

	round 'online 0; online 1'
	shows 'statuses("cpu"; {cpu: "1"}) + statuses("cgroup"; {}) | length == 2 and all(. != "exact")'
	round
	round "$work"
	shows 'statuses("cpu"; {}) + statuses("cgroup"; {}) == ["exact", "exact"]' "$of_cpu >= 4e7" \
		'one("export_replans_total") == 3'
	is_well_formed
	[[ ! $(lab cat errors) ]]
}

@test "a CPU that is online only between two reads makes the sums over CPUs partial" {
	lab 'mkdir /sys/fs/cgroup/one; online 0'
	visit='online 1; inside one taskset -c 1 spin 1000000; online 0'
	start_export -e instructions:u -G one --no-inventory
	round 'inside one spin 1000000'
	shows 'statuses("cpu"; {}) + statuses("cgroup"; {}) == ["exact", "exact"]'
	round "$visit"
	shows 'statuses("cpu"; {}) + statuses("cgroup"; {}) == ["exact", "partial"]'
	lab "kill $exporter"
	for case in "exact:true" "partial:$visit"; do
		run -0 lab "perftally stat -a -e cpu-clock --format json -o - sh -c '${case#*:}'"
		[[ $(jq -r '.counts[0].status' <<<"$output") == "${case%%:*}" ]]
	done
}

@test "it waits for the only chosen CPU to come back" {
	start_export -e instructions -C 1 --no-inventory
	before=$output
	round 'online 0'
	round
	shows 'statuses("cpu"; {}) == ["not-counted"]' 'series("cpu_events_total") == []'
	round 'online 1'
	round
	round
	shows '[series("cpu_status")[] | [.cpu, .status]] == [["1", "exact"]]'
	earlier=$before has_not_fallen
	[[ $(lab cat errors) == "perftally: nothing is counted for now: none of the chosen CPUs is online" ]]
}
