# shellcheck shell=bash disable=SC2154
section "A hundred events" "\`stat /bin/true\` with \`$software_events\`, 25 times over."

events=$software_events
for _ in {2..25}; do
	events+=,$software_events
done
entrant "perftally stat" "$perftally" stat -e "$events" /bin/true
entrant "perf stat" perf stat -e "$events" /bin/true
entrant "floor" "$floor" 100 /bin/true
race 200
table
