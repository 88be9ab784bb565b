#!/usr/bin/env bats
# Real hardware counters, where there are any. The lab has the same on an emulated PMU.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load common

@test "ten million more turns are twenty million more instructions" {
	needs_pmu
	count -e instructions:u spin 1000000
	short=$(value instructions:u)
	count -e instructions:u spin 11000000
	holds 'all_are("exact")'
	near $(($(value instructions:u) - short)) 20000000 20000
}

@test "children's instructions are counted" {
	needs_pmu
	count -e instructions:u sh -c 'spin 50000000 & spin 50000000; wait'
	holds 'value("instructions:u") | near(2e8; 5e6)'
}

@test "the default set never takes turns" {
	needs_pmu
	count spin 50000000
	holds '.passes == 1' 'all(.counts[]; .event == "peak-memory" or .status != "estimated")' \
		'any(.metrics[]; .name | startswith("ipc"))'
}

@test "rows 48, 49: more events than counters give no false zeros and no wild ratios" {
	needs_pmu
	count -e "cycles:u,{$(repeated 20 instructions:u)}" spin 1000000000
	holds 'all(.counts[1:][]; is("estimated") and (.value | between(1e9; 4e9)))' \
		'all(.metrics[] | select(.name == "ipc:u"); .value | between(0.1; 10))'
}

@test "--passes makes them all exact" {
	needs_pmu
	count --passes -e "$(repeated 20 instructions:u)" spin 10000000
	holds 'all_are("exact")' '.runs > 1' 'all(.counts[]; .value | near(2e7; 1e6))'
}
