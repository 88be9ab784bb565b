# shellcheck shell=bash disable=SC2034,SC2154
section "Annotating a function" "\`annotate\` on the hot function of a small program, and \`loops\` on" \
	"the same recording."

export HOME=$scratch
cc -O2 -g -o "$scratch/shapes" "$(dirname "${BASH_SOURCE[0]}")/../../tests/workloads/loop-shapes.c"
"$perftally" record -e cpu-clock:u -o "$scratch/shapes.data" \
	"$scratch/shapes" 50000000 2>/dev/null

entrant "perftally annotate" "$perftally" annotate -i "$scratch/shapes.data" two_loops
entrant "perf annotate" perf annotate -i "$scratch/shapes.data" --stdio two_loops
entrant "perftally loops" "$perftally" loops -i "$scratch/shapes.data"
race 20
table
