# shellcheck shell=bash disable=SC2154
section "Finding holders" \
	"\`holders\` with privilege, among 200,000 descriptors in 200 processes. It also names each" \
	"event and searches mappings and BPF objects; \`find\` only lists descriptors."
"$perftally" holders --format json | jq -e '.source == "bpf"' >/dev/null ||
	skip "BPF is not available to this user"

# Each process opens its own files: shared ones would stay in the CPU's caches.
crowd=()
trap 'kill "${crowd[@]}"' EXIT
for _ in {1..200}; do
	crowd+=("$(
		for fd in {10..1009}; do eval "exec $fd</dev/null"; done
		sleep 3600 &>/dev/null &
		echo $!
	)")
done
crowd+=("$("$BUILD/tests/workloads/keep" descriptor)")

entrant "perftally holders" "$perftally" holders
# find fails whenever a process vanishes.
entrant "find /proc/*/fd -lname" sh -c 'find /proc/[0-9]*/fd -lname "anon_inode:?perf_event?" || :'
race 20
table
