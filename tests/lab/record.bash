# What the lab's tests of sampling share.
# shellcheck shell=bash disable=SC2016,SC2034,SC2154

load stat

# The kernel lowers its limit for good when samples are slow.
restore_settings() {
	lab 'sysctl -qw kernel.perf_event_paranoid=2 kernel.perf_event_max_sample_rate=100000'
}

# [via=WRAPPER] record WORDS: leaves the JSON summary for `holds`.
record() {
	run -0 --separate-stderr lab "${via-} perftally record -N --format json $*"
}

# [via=WRAPPER] refuses PATTERN WORDS: record fails, and says so.
refuses() {
	run -125 lab "${via-} perftally record ${*:2}"
	[[ $output == *$1* ]]
}

# shows COMMAND WORDS: leaves the JSON of a command that reads perf.data for `holds`. Reading the
# kernel's names would take the emulator seconds.
shows() {
	run -0 --separate-stderr lab "perftally $1 --kallsyms /dev/null --format json ${*:2} >&2"
}

# perf_script OPTIONS
perf_script() {
	lab "perf script --kallsyms /dev/null $*"
}

# periods PATTERN: prints the sum of the periods of such events in perf.data, as perf reads them.
periods() {
	perf_script -G -F event,period | awk -v event="$1" '$2 ~ event { sum += $1 } END { print sum + 0 }'
}

# has_share FUNCTION PERCENT: in the report at hand, to the eight points that chance can move 400 samples.
has_share() {
	holds "first(.functions[] | select(.name == \"$1\")).self | near($2; 8)"
}

# The summary at hand has exactly these precisions, and no event lacked a counter.
is_seated() {
	holds "[.events[].precision] == [$1]" '.status == "exact"' \
		'all(.events[]; .coverage == 1 and .samples > 100)'
}

# Where the cycles are and where the misses are, and how many of each. The misses are so rare that
# they need periods under 128, and far under the kernel's first guess.
finds_both_shares() {
	local program="taskset 1 mispredicts 150 2" event counted truth
	lab "mispredicts 0 2"
	count -e cycles,branch-misses "$program"
	counted=$stderr
	record -e cycles,branch-misses "$program"
	holds '.status == "exact"'
	for event in cycles branch-misses; do
		# The samples' own interrupts add some 3% to what there is to count.
		truth=$(($(stderr=$counted value $event) * 102 / 100))
		near "$(periods $event)" "$truth" $((truth / 25))
	done
	shows report --event "${on_core-}cycles${on_core:+/}"
	has_share long_and_clean 75
	shows report --event "${on_core-}branch-misses${on_core:+/}"
	has_share short_and_erratic 75
}

# From branch records, which perf reads too.
finds_trip_counts() {
	record -b -e cycles:u -c 140009 taskset 1 trips 200000
	holds '.status == "exact"'
	shows loops
	holds 'def loop($name): first(.loops[] | select(.function == $name));
		loop("five").trips == 5 and (loop("hundred").trips | between(60; 170))'
	run -0 perf_script '-F brstacksym | head -n 50'
	[[ $output == *main+*/five+* ]]
}
