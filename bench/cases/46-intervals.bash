# shellcheck shell=bash disable=SC2154
section "Watching every CPU" \
	"The CPU time, user and system, of \`stat -a -A -I 10 --interval-count 200" \
	"-e $software_events -o FILE\`."
perf stat -a -e cpu-clock true &>/dev/null || skip "this user may not count whole CPUs"

watch=(stat -a -A -I 10 --interval-count 200 -e "$software_events" -o "$scratch/report")
entrant "perftally stat" "$perftally" "${watch[@]}"
entrant "perf stat" perf "${watch[@]}"
entrant "perftally stat -x," "$perftally" "${watch[@]}" -x,
entrant "perf stat -x," perf "${watch[@]}" -x,
race 5 -c
table
