# shellcheck shell=bash disable=SC2154
section "Default events on a PMU" "\`stat /bin/true\`, with each tool's default events."
has_pmu || skip "this machine has no hardware counters"

entrant "perftally stat" "$perftally" stat /bin/true
entrant "perf stat" perf stat /bin/true
race 200
table
