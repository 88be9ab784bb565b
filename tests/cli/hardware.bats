#!/usr/bin/env bats
# Hardware counters: the host's, where it has any, and each of the x86 lab's models.
# machines: skylake@6.1 icelake@6.12 icelake-guest@newest sapphire@newest alderlake@6.1
# machines: zen2@6.12 zen4@6.1 zen5@newest
# alone: it needs the counters that are free
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

if [[ ${LAB_MACHINE-} ]]; then
	load ../lab/as-host
	turns=20000000
else
	load common
	turns=1000000000
fi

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
	count spin $((turns / 20))
	holds '.passes == 1' \
		'all(.counts[]; (.event | test("-time$|^peak-memory$")) or .status != "estimated")' \
		'any(.metrics[]; .name | startswith("ipc"))'
}

@test "more events than counters give no false zeros and no wild ratios" {
	needs_pmu
	count -e "cycles:u,{$(repeated 20 instructions:u)}" spin "$turns"
	# Those that get a fixed counter, or one that is left over, take no turns.
	holds "all(.counts[1:][]; .value / $turns | between(1; 4))" \
		'[.counts[1:][] | select(is("estimated"))] | length >= 12' \
		'all(.metrics[] | select(.name == "ipc:u"); .value | between(0.1; 10))'
}

@test "--passes makes them all exact" {
	needs_pmu
	count --passes -e "$(repeated 20 instructions:u)" spin 10000000
	holds 'all_are("exact")' '.runs > 1' 'all(.counts[]; .value | near(2e7; 1e6))'
}
