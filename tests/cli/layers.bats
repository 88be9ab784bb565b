#!/usr/bin/env bats
# The layers of docs/architecture.md.

setup() {
	cd "$BATS_TEST_DIRNAME/../.." || return
}

@test "a folder includes only folders on lower lines" {
	local -A depth
	local line=0 folder file included
	while read -ra folders; do
		line=$((line + 1))
		for folder in "${folders[@]}"; do depth[$folder]=$line; done
	done < <(awk '/^```/ { inside = /layers/; next } inside' docs/architecture.md)

	for file in src/*/*.[ch]; do
		folder=$(basename "$(dirname "$file")")
		[[ ${depth[$folder]-} ]] || { echo "$folder is in no layer" && false; }
		while read -r included; do
			[[ $included == "$folder" ]] || ((${depth[$included]:-0} > depth[$folder])) ||
				{ echo "$file includes $included" && false; }
		done < <(sed -n 's|^#include "\([a-z]*\)/.*|\1|p' "$file")
	done
}

@test "only src/host calls the kernel's perf interface" {
	[[ $(grep -rlE 'SYS_perf_event_open|PERF_EVENT_IOC_' src cli | grep -v '^src/host/') == "" ]]
	grep -rq SYS_perf_event_open src/host
}
