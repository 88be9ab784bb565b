# What any installed perftally must do, with nothing of the checkout or of its environment at hand.
# shellcheck shell=bash disable=SC2154,SC2034

load "${BASH_SOURCE[0]%/*}/report"

# alone COMMAND...
alone() {
	env -i PATH=/usr/bin:/bin HOME="$PWD" "$@"
}

# counts PERFTALLY
counts() {
	run -3 --separate-stderr alone "$1" stat --format json -e page-faults:u -- sh -c 'exit 3'
	holds '.counts[0] | .status == "exact" and .value > 10'
}

# A Skylake's counts in perf's layout, made up so that the shares are round. Only the catalog has
# the formulas for them.
saved_counts() {
	echo " Performance counter stats for 'system wide':"
	printf '%18s      %s\n' 2,000 CPU_CLK_UNHALTED.THREAD_ANY 1,000 IDQ_UOPS_NOT_DELIVERED.CORE \
		2,000 UOPS_RETIRED.RETIRE_SLOTS 2,200 UOPS_ISSUED.ANY 100 INT_MISC.RECOVERY_CYCLES_ANY
}

# imports PERFTALLY [FILE]
imports() {
	saved_counts >saved
	run -0 --separate-stderr alone "$1" topdown --import "${2:-saved}" --cpu-model GenuineIntel-6-5E \
		--format json
	stderr=$output
	holds '[.nodes[] | {(.name): (.value | round)}] | add ==
		{frontend_bound: 25, bad_speculation: 10, backend_bound: 15, retiring: 50}'
}
