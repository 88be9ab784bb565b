# shellcheck shell=bash disable=SC2154
# shellcheck source=tests/lab/lab.bash
source "$source_root/tests/lab/lab.bash"
# shellcheck source=tests/lab/rotation.bash
source "$source_root/tests/lab/rotation.bash"

workloads=${BENCH_ROUNDS:-40}
# Those that the slices were tuned on have small seeds.
seed=${BENCH_SEED:-$((1000 + RANDOM))}
section "Twelve events on six counters, in one run" \
	"In the lab, on one CPU: six \`instructions:u\` and six \`instructions:k\`, on $workloads random" \
	"workloads (seed $seed) that alternate between user and kernel phases for 30 to 220 ms. The" \
	"truth is an exact run in the same boot. Errors and half-widths are shares of it."

trap lab_stop EXIT
LAB_PERF=1 lab_start single
for tool in "" perf; do
	phased_workloads "$seed" "$workloads" | while read -r command; do
		rotation_trial "$command" $tool
	done | rotation_score >"$scratch/score$tool"
done
printf '\n| Tool | Median error | Worst error | Median half-width | Intervals that hold |\n|---|--:|--:|--:|--:|\n'
jq -r '[.median_error, .worst_error, .median_margin, .held] | @tsv' "$scratch"/score{,perf} | awk '
	NR == 1 { printf "| perftally | %.3f%% | %.2f%% | %.3f%% | %.0f%% |\n", $1, $2, $3, $4 }
	NR == 2 { printf "| perf | %.3f%% | %.2f%% | gives none | |\n", $1, $2 }'

section "What the turns cost" "A loop of one second in user mode, with the same twelve events. The" \
	"time is that of the whole tool, taken from outside."
printf '\n| Run | Time | Turns | Kernel instructions | Context switches |\n|---|--:|--:|--:|--:|\n'
for events in instructions:k "$twelve_events"; do
	lab "perftally stat --format json -o outer -e wall-time \
		perftally stat --format json -o inner -e cs,$events spin 500000000 2>/dev/null; cat outer inner" | jq -rs '
		def shown: "\(.value)" + if .low then " (\(.low) to \(.high))" else "" end;
		"| \(if .[1].turns > 0 then "in rotation" else "undisturbed" end) | \(.[0].counts[0].value / 1e5 | round / 10) ms" +
		" | \(.[1].turns) | \(.[1].counts[-1] | shown) | \(.[1].counts[0] | shown) |"'
done

section "Measuring the counters" "\`perftally counters\` in the lab, on one CPU, beside two holders."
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
