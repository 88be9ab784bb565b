# shellcheck shell=bash disable=SC2034,SC2154
export HOME=$scratch

# compare TITLE COMMAND...
compare() {
	section "Profiling $1" \
		"One run, with stacks, and all that follows until the answer: findings and the page for" \
		"perftally, and the table of functions for perf."
	entrant "perftally profile --once" "$perftally" profile -q --once -o "$scratch/profile" -- "${@:2}"
	# shellcheck disable=SC2016
	entrant "perf record --call-graph dwarf, and report" sh -c \
		'perf record -q --call-graph dwarf -o "$0" -- "$@" && perf report --stdio -i "$0"' \
		"$scratch/perf.data" "${@:2}"
	entrant "the command alone" "${@:2}"
	race 5
	table
	entrants=()
}

compare "a small program" "$BUILD/tests/workloads/planted" loop 20
echo '#include <regex>
bool has(const char *text) { return std::regex_search(text, std::regex("a+b")); }' >"$scratch/regex.cpp"
compare "a compiler" c++ -c -o "$scratch/regex.o" "$scratch/regex.cpp"
