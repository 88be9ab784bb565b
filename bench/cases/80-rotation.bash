# shellcheck shell=bash disable=SC2154
# shellcheck source=tests/lab/lab.bash
source "$source_root/tests/lab/lab.bash"
# shellcheck source=tests/lab/shifting.bash
source "$source_root/tests/lab/shifting.bash"

workloads=${BENCH_ROUNDS:-36}
seed=${BENCH_SEED:-$((1000 + RANDOM))}
section "Sixteen events on eight counters, in one run" \
	"In the x86 lab, on \`sapphire\` with Linux 6.12: $workloads random workloads (seed $seed) of 40 ms to" \
	"1 s, on one CPU and again on two. Their phases last 0.1 to 17 ms, and in each the events and" \
	"instructions have independent rates. A third of the workloads are counted in user mode, a third" \
	"in both modes, and a third with eight events in each. The truth is from runs of perf with eight" \
	"events each. Errors and half-widths are shares of it."

trap lab_stop EXIT
for machine in sapphire sapphire-smp; do
	LAB_PERF=1 lab_start $machine 6.12
	shifting_settle
	shifting_workloads "$seed" "$workloads" | while read -r modes command; do
		shifting_trial "$modes" "$command"
	done | jq -c --arg machine $machine '.machine = $machine'
	lab_stop
done >"$scratch/trials"

# row LABEL FILTER
row() {
	shifting_score "$2" <"$scratch/trials" | jq -r --arg row "$1" 'select(.perf) | [$row,
		(.perftally, .perf | .median_error, .worst_error), (.perftally | .median_margin, .held, .slowdown)] |
		@tsv' | awk -F '\t' '{ printf "| %s | %.2f%% | %.1f%%, %.0fx | %.1f%% | %.0f%%, %.1fx | %.1f%% | %.0f%% | %.1f%% |\n",
		$1, $2, $4, $4 / $2, $3, $5, $5 / $3, $6, $7, $8 }'
}
printf '\n| Workloads | Median error | perf'"'"'s | Worst error | perf'"'"'s | Median half-width | Intervals that hold | Slow-down |\n'
printf '|---|--:|--:|--:|--:|--:|--:|--:|\n'
row All true
row "One CPU" '.machine == "sapphire"'
row "Two CPUs" '.machine == "sapphire-smp"'
row "User mode" '.modes == "u"'
row "With the kernel" '.modes != "u"'
row "Phases that come again" .recurring
row "Phases that do not" '.recurring | not'
row "40 to 100 ms" '.length < 100'
row "100 to 400 ms" '100 <= .length and .length < 400'
row "400 ms to 1 s" '400 <= .length'

section "Measuring the counters" "\`perftally counters\` in the lab, on one CPU, beside two holders."
LAB_OPTIONS=kpti=1 lab_start single
lab 'hold --background 2' >/dev/null
lab 'perftally stat --format json -e wall-time perftally counters 2>&1 >/dev/null' |
	jq -r '"\nIt takes \(.counts[0].value / 1e4 | round / 100) ms."'
lab_stop

section "Two kinds of core" "In the lab: \`instructions:u\` of a command that retires 8 million in a loop" \
	"on one kind, and 16 million on the other."
LAB_PERF=1 lab_start hybrid
loops() {
	echo "sh -c 'taskset 1 spin $1; taskset 2 spin $2'"
}
count() {
	lab "$1 stat -x, -e instructions:u $2 2>&1" | awk -F, 'NF > 2 { sum += $1 } END { printf "%d", sum }'
}
truth=$(($(count perftally "$(loops 0 0)") + 24000000))
printf '\n| Tool | Count | Beside the truth |\n|---|--:|--:|\n'
for tool in perftally perf; do
	awk -v tool=$tool -v count="$(count $tool "$(loops 4000000 8000000)")" -v truth=$truth \
		'BEGIN { printf "| %s | %d | %.5fx |\n", tool, count, count / truth }'
done
