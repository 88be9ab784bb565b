#!/usr/bin/env bats
# The layers of docs/architecture.md.

setup() {
	cd "$BATS_TEST_DIRNAME/../.." || return
}

# Prints "FILE HEADER" for each include of one of our headers, as paths from the top.
includes() {
	grep -r --include='*.[ch]' '^#include "[a-z]*/' cli lib src |
		sed -E 's|:#include "(.*)".*| \1|; / (cli|lib)\//! s| | src/|' | grep .
}

@test "a folder includes only folders on lower lines" {
	awk '
		function layer(path) { match(path, /^(src\/)?[a-z]+\//); return substr(path, 1, RLENGTH) }
		NR == FNR && /^```/ { inside = /layers/ }
		NR == FNR { if (inside && $1 ~ /\/$/) depth[$1] = FNR; next }
		!(layer($1) in depth) { print layer($1), "is in no layer"; wrong = 1 }
		depth[layer($2)] < depth[layer($1)] { print $1, "includes", $2; wrong = 1 }
		END { exit wrong || NR == FNR }' docs/architecture.md <(includes)
}

@test "no two modules, and no two folders, include each other" {
	includes | sed 's/\.[ch]\b//g' | tsort >/dev/null
	includes | sed -E 's,/[^/ ]*( |$),\1,g' | tsort >/dev/null
}

# The dialects are forms of `stat`.
@test "no command includes another" {
	run grep -vE '^cli/main/|^(cli/[a-z]+/)[^ ]* \1|^cli/compat/[^ ]* cli/stat/| cli/common/' \
		<(includes | grep ' cli/')
	[[ $output == "" ]]
}

@test "no folder has more than 25 C files" {
	[[ $(find cli lib src -name '*.c' -printf '%h\n' | sort | uniq -c | awk '$1 > 25') == "" ]]
}

@test "our headers are included by their whole paths, which the other tests read" {
	run grep -rE --include='*.[ch]' '^#include "(\.|[a-z_]*\.h")' cli lib src
	[[ $(grep -vE '"(perftally|installation)\.h"' <<<"$output") == "" ]]
}

@test "only src/host calls the kernel's perf interface" {
	[[ $(grep -rlE 'SYS_perf_event_open|PERF_EVENT_IOC_' cli lib src | grep -v '^src/host/') == "" ]]
	grep -rq SYS_perf_event_open src/host
}
