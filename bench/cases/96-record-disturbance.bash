# shellcheck shell=bash disable=SC2154
section "How much recording disturbs" \
	"The time that a busy program takes by its own clock, under each recorder."

export HOME=$scratch
mkdir "$scratch/logs"
# shellcheck disable=SC2016
timed=(bash -c 'TIMEFORMAT="took %3R %3U %3S"; time "$0" 1000000000' "$BUILD/tests/workloads/spin")
labels=(alone)
entrant alone "${timed[@]}"
for options in "" "-F 4000" "-F 4000 --call-graph fp" "-F 1000 --call-graph dwarf,16384"; do
	labels+=("perftally record $options" "perf record $options")
	# shellcheck disable=SC2086
	entrant "${labels[-2]}" "$perftally" record -N -o "$scratch/ours.data" $options "${timed[@]}"
	# shellcheck disable=SC2086
	entrant "${labels[-1]}" perf record -N -o "$scratch/perf.data" $options "${timed[@]}"
done
race 11 -l "$scratch/logs"

printf '\n| Under | Time | Slower by | CPU time | More by |\n|---|--:|--:|--:|--:|\n'
for label in "${labels[@]}"; do
	printf '%s\t%s\t%s\n' "$label" \
		"$(awk '/^took/ { print $2 }' "$scratch/logs/$label" | median)" \
		"$(awk '/^took/ { print $3 + $4 }' "$scratch/logs/$label" | median)"
done | awk -F '\t' 'NR == 1 { time = $2; cpu = $3 } {
	printf "| %s | %.0f ms | %.1f%% | %.0f ms | %.1f%% |\n",
		$1, $2 * 1e3, 100 * ($2 / time - 1), $3 * 1e3, 100 * ($3 / cpu - 1)
}'
