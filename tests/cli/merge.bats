#!/usr/bin/env bats
# merge, on files whose values are chosen.
# shellcheck disable=SC2016,SC2154

load common

# rank RANK [FILTER]: one of four, two a host, with 10 * (RANK + 1) cycles in RANK + 1 seconds.
rank() {
	mkdir -p out
	jq -n --argjson rank "$1" '{ schema: 1, rank: $rank, ranks: 4, host: "node\($rank / 2 | floor)",
		launch: "7.0", launched: 1000, command: ["solver"], runs: 1,
		counts: [{ event: "cycles", value: (10 * ($rank + 1)), unit: "", status: "exact", coverage: 1 }],
		times: [{ event: "wall-time", value: (1e9 * ($rank + 1)), unit: "ns", status: "exact", coverage: 1 }],
		machine: [{ cpu_id: "GenuineIntel-6-6A-6" }], notes: [] } | '"${2:-.}" >"out/${3:-rank-$1}.json"
}

job() {
	for each in 0 1 2 3; do
		rank $each "$@"
	done
}

# merged STATUS OPTION...
merged() {
	reported "$1" merge "${@:2}" out
}

warns() {
	holds "warns(\"$1\")"
}

@test "sum, min, max, imbalance and the slowest, in every format" {
	job '.host = "<b>\(.host)\u001b"'
	merged 0 --top 2 --strict
	holds '.schema == 1 and .ranks == 4 and .hosts == 2 and .notes == [] and (.counts[0] |
		[.event, .sum, .min, .mean, .max, .max_rank, .status] == ["cycles", 100, 10, 25, 40, 3, "exact"] and
		(.imbalance - 60 | fabs) < 1e-9) and .counts[1].value == 4e9 and (.slowest | map(.rank)) == [3, 2]'
	run -0 perftally merge out
	[[ $output =~ cycles\ +100\ +10\ +25\ +40\ +rank\ 3\ +60.0%\ +exact && $output != *$'\e'* ]]
	run -0 perftally merge --format csv out
	[[ ${#lines[@]} == 3 && ${lines[1]} == count,cycles,,,,100,10,25,40,60,0,3,4,false,exact,1,,,, ]]
	run -0 perftally merge --format markdown out
	[[ $output =~ \|\ *cycles\ *\|\ *\**100 ]]
	run -0 perftally merge --format html out
	[[ $output == *"wall-time of each rank"*"<path"* && $output == *"&lt;b&gt;node1"* && $output != *"<b>node"* ]]
	rank 0 '.host = "<b>node0\u001b" | .counts[0].value = 99'
	merged 0 --by cycles
	holds '.slowest[0].rank == 0'
	merged 125 --by nothing
}

@test "counts beyond 2^53 are added exactly" {
	job
	sed -i 's/"value": [1-4]0,/"value": 1152921504606846977,/' out/*
	run -0 perftally merge --format csv out
	[[ ${lines[1]} == count,cycles,,,,4611686018427387908,* ]]
}

@test "the worst status, its cause and the intervals are carried through" {
	job
	rank 1 '.counts[0] += { status: "estimated", coverage: 0.5, low: 18, high: 23, cause: "turns" } |
		.notes = [{ level: "warning", text: "the command exited with status 3" }]'
	merged 0
	holds '.counts[0] | [.sum, .status, .low, .high, .coverage, .cause] == [100, "estimated", 98, 103, 0.5, "turns"]'
	warns "rank 1: the command exited with status 3"
	merged 125 --strict
	for change in '.counts[0] += { status: "denied", value: null, cause: "paranoid" }' '.counts = []'; do
		rank 3 "$change"
		merged 0
		holds '.counts[0] | [.sum, .min, .ranks, .status, .low] == [60, 10, 3, "partial", null]'
		warns "1 of 4 ranks have no value"
	done
	job '.counts[0] += { status: "unsupported", value: null, cause: "no PMU" }'
	merged 0
	holds '.counts[0] | [.sum, .min, .max, .status, .cause] == [null, null, null, "unsupported", "no PMU"]'
}

@test "missing and duplicate ranks are named, and never added" {
	job '.ranks = 16000000'
	rm out/rank-1.json
	merged 1
	holds '.ranks == 3 and .missing == [{first: 1, last: 1}, {first: 4, last: 15999999}] and .counts[0].status == "partial"'
	warns "missing: ranks 1, 4-15999999"
	job
	rank 2 '.launched = 999 | .counts[0].value = 7' copy
	merged 1
	holds '.ranks == 4 and .counts[0].sum == 100 and .duplicates == [{rank: 2, file: "out/copy.json"}]'
	warns "duplicate: rank 2"
	rm out/copy.json
	job '.ranks = null'
	merged 0
	warns "any after rank 3 would not be missed"
}

@test "an earlier job's files are not taken for this one's" {
	for second in '.launch = "7.1"' '.ranks = 2'; do
		job
		rank 0 ".launched = 1001 | $second"
		rank 1 ".launched = 1001 | $second"
		merged 125
		[[ $stderr == *"out/rank-2.json and out/rank-3.json are not from the latest"* ]]
	done
	merged 0 --latest
	holds '.ranks == 2 and .counts[0].sum == 30'
	job '.launch = null'
	rank 0 '.launch = null | .launched = 5000'
	merged 0
	warns "may be of different jobs"
}

@test "CPU models are mixed only on request" {
	job
	rank 3 '.machine[0].cpu_id = "AuthenticAMD-25-11-1"'
	merged 125
	[[ $stderr == *"GenuineIntel-6-6A-6 (ranks 0-2) and AuthenticAMD-25-11-1 (rank 3)"* ]]
	merged 0 --cpu-model genuineintel-6-6a
	holds '.ranks == 3 and .counts[0].sum == 60'
	warns "another CPU model: rank 3"
	merged 0 --mix-cpus
	holds '.counts[0].sum == 100 and .machine[0].cpu_id == null'
	warns "different CPU models are added up"
	merged 125 --cpu-model GenuineIntel-6
}

@test "a bad file is named and left out; others' files are passed over" {
	job
	perftally merge --format json -o out/merged.json out
	echo '{"schema": 1, "passes": 2}' >out/plan.json
	echo notes >out/README
	sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' out/rank-0.json
	jq -aSc '.host = "n\u00f6de\ud83d\ude00\"\\"' out/rank-3.json >compact && mv compact out/rank-3.json
	merged 0
	holds '.counts[0].sum == 100 and .slowest[0].host == "n\u00f6de\ud83d\ude00\"\\"'
	cp out/rank-1.json whole
	for damage in 'head -c 200' 'head -c 0' 'sed s/exact/fine/' 'sed s/20,/-20,/' 'sed s/20,/1e999,/' \
		'sed /rank.:/s/1/4/' 'sed /schema/s/1/2/' 'tr l \0' \
		"sed /runs/s/1/$(printf '[%.0s' {1..9999})/"; do
		set -f
		$damage <whole >out/rank-1.json
		set +f
		merged 1
		holds '.ranks == 3 and .counts[0].sum == 80'
		warns "left out: out/rank-1.json"
	done
	truncate -s 65M out/rank-1.json
	merged 1
	warns "more than 64 MiB"
	mkdir empty
	for operand in empty nowhere out/README out/merged.json; do
		run -125 perftally merge $operand
	done
}

@test "rows of threads add up, and events of one name keep a row each" {
	job '.counts = [.counts[0], .counts[0] + { value: 1 }, .counts[0] + { value: 2 }]'
	merged 0
	holds '.counts[:3] | map(.sum) == [100, 4, 8] and (map(.event) | unique | length) == 1'
	job '.counts = [.counts[0] + { tid: 1 }, .counts[0] + { tid: 2 }]'
	merged 0
	holds '.counts[0].sum == 200'
	job '.counts = [.counts[0] + { tid: (1, 2) } | ., . + { value: 1 }]'
	merged 0
	holds '.counts[:2] | map(.sum) == [200, 8]'
}

@test "plain reports from several hosts are joined, each once" {
	perftally stat --format json -o a.json -e page-faults touch-pages 100
	perftally stat --format json -o b.json -e page-faults -I 10 --summary touch-pages 900
	sum=$(jq -s 'map(select(.runs) | .counts[0].value) | add' a.json b.json)
	reported 0 merge a.json <(cat b.json)
	holds ".ranks == 2 and .counts[0].sum == $sum"
	reported 1 merge a.json b.json ./a.json
	holds ".ranks == 2 and .counts[0].sum == $sum"
	perftally stat --format json -o c.json -e page-faults -I 10 true
	run -125 perftally merge c.json
	[[ $output == *--summary* ]]
}

@test "files give the same after an editor, jq or Python has saved them" {
	job '.host = "nödé😀\(.host)"'
	perftally merge --format json out >expected
	sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' out/rank-0.json
	jq --sort-keys --tab . out/rank-1.json >sorted && mv sorted out/rank-1.json
	python3 -c 'import json, sys; print(json.dumps(json.load(sys.stdin.buffer, parse_int=float)))' \
		<out/rank-2.json >floats && mv floats out/rank-2.json
	perftally merge --format json out | cmp - expected
}
