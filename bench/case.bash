# What a file in cases/ has to work with. It names its entrants, perftally first, races them, and
# prints a section of Markdown. bench/run provides $scratch, an empty folder.
# shellcheck shell=bash disable=SC2034,SC2154

perftally=$BUILD/perftally
floor=$BUILD/bench/floor
software_events=task-clock,context-switches,cpu-migrations,page-faults
entrants=()

# section TITLE DESCRIPTION...
section() {
	printf '\n## %s\n\n' "$1"
	echo "${*:2}" | fmt -w 100
}

skip() {
	printf '\nSkipped: %s.\n' "$1"
	exit 0
}

# The simulator's binary is not beside the catalog.
needs_catalog() {
	export PERFTALLY_CATALOG=${PERFTALLY_CATALOG:-$BUILD/perftally.catalog}
	[[ -f $PERFTALLY_CATALOG ]] || skip "there is no catalog; run make catalog"
}

# entrant LABEL PROGRAM ARGUMENT...
entrant() {
	local program
	program=$(type -P "$2") || die "cannot find $2: run make bench"
	entrants+=("$1" "$program" "${@:3}" ';')
}

# race ROUNDS [OPTION]...: leaves race.c's lines in $scratch/results.
race() {
	local rounds=${BENCH_ROUNDS:-$1}
	"$BUILD/bench/race" -n "$rounds" "${@:2}" -- "${entrants[@]}" >"$scratch/results"
	printf '\nMedians of %d rounds.\n' "$rounds"
}

# Prints the last race, with each time as a multiple of the first entrant's.
table() {
	printf '\n| Command | Time | Quartiles | Relative | Peak memory |\n|---|--:|--:|--:|--:|\n'
	awk -F '\t' 'NR == 1 { ours = $2 } {
		memory = $5 ? sprintf("%.1f MB", $5 * 1024 / 1e6) : "unknown"
		printf "| %s | %.2f ms | %.2f to %.2f | %.2fx | %s |\n",
			$1, $2 / 1e6, $3 / 1e6, $4 / 1e6, $2 / ours, memory
	}' "$scratch/results"
}

# table_of_runs RUNS: for a race with each label twice, the second time with that many more runs.
table_of_runs() {
	printf '\n| Command | Time a run | Relative |\n|---|--:|--:|\n'
	awk -F '\t' -v runs="$1" '
		!($1 in short) { short[$1] = $2; next }
		{
			cost = ($2 - short[$1]) / runs
			if (!ours) ours = cost
			printf "| %s | %.2f ms | %.2fx |\n", $1, cost / 1e6, cost / ours
		}' "$scratch/results"
}

# Prints the median of the numbers on standard input, and fails if there are none.
median() {
	sort -g | awk '{ value[NR] = $1 } END {
		if (!NR) exit 1
		printf "%f\n", (value[int((NR + 1) / 2)] + value[int(NR / 2) + 1]) / 2
	}'
}
