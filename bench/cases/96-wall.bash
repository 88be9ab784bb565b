# shellcheck shell=bash disable=SC2154
section "Blocked time" \
	"\`perftally record --wall\` on the workload \`waits\`, which blocks at four places and reads from" \
	"its own clocks for how long. \`storm\` is two threads that answer each other, and \`naps\` sixteen" \
	"that sleep for 50 to 150 µs. With \`deep\`, the places differ only 2 KiB up the stack. The error" \
	"is that of the worst place. The rate is of switches while recording."

export HOME=$scratch XDG_CACHE_HOME=$scratch/cache
rounds=${BENCH_ROUNDS:-7}
waits=$BUILD/tests/workloads/waits
"$perftally" record -N --wall -o "$scratch/wall.data" true 2>"$scratch/summary"
! grep -q 'who ended the sleep is not known' "$scratch/summary" || skip "it needs root"

# measure COMMAND...: prints the rate, the error, the slowdown, the records lost, and the file's size.
measure() {
	"$@" >"$scratch/alone"
	"$perftally" record -N -q --wall -o "$scratch/wall.data" "$@" >"$scratch/truth" 2>/dev/null
	"$perftally" report --format json -i "$scratch/wall.data" 2>/dev/null |
		jq -r --slurpfile truth "$scratch/truth" --slurpfile alone "$scratch/alone" \
			--argjson bytes "$(stat -c %s "$scratch/wall.data")" '
			def blocked($name): [.functions[] |
				select(.name == $name and (.event | IN("asleep-time", "queued-time"))).total_time] | add // 0;
			$truth[0] as $truth | . as $report | [
				$truth.switches * 1e9 / $truth.time,
				([$truth.places | to_entries[] | .key as $name |
					($report | blocked($name)) / .value.blocked - 1 | fabs] | max * 100),
				($truth.time - $alone[0].time) / 1e3 / $truth.switches, .lost, $bytes / 1e6] | @tsv'
}

column() {
	cut -f "$1" "$scratch/rounds" | median
}

printf '\nMedians of %d rounds.\n' "$rounds"
printf '\n| Workload | Switches a second | Error | In the worst round | Added to a switch | Rounds with a loss | File |\n'
printf '|---|--:|--:|--:|--:|--:|--:|\n'
cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
for scene in "storm ${BENCH_TURNS:-100000}" "naps $((${BENCH_TURNS:-100000} / 10))"; do
	for variant in "" deep "one CPU"; do
		read -ra command <<<"$scene ${variant/one CPU/}"
		command=("$waits" "${command[@]}")
		[[ $variant != one* ]] || command=(taskset -c "$cpu" "${command[@]}")
		for ((round = 0; round < rounds; round++)); do
			measure "${command[@]}"
		done >"$scratch/rounds"
		printf '| %s | %.0f | %.1f%% | %.1f%% | %.1f µs | %d | %.2f MB |\n' \
			"${scene% *}${variant:+, $variant}" "$(column 1)" "$(column 2)" \
			"$(cut -f 2 "$scratch/rounds" | sort -g | tail -n 1)" "$(column 3)" \
			"$(awk '$4 { lossy++ } END { print lossy + 0 }' "$scratch/rounds")" "$(column 5)"
	done
done
