#!/usr/bin/env bats
# export, on counters that the kernel schedules and in cgroups that come and go.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load export

setup_file() {
	export_lab_start single
}

# counted CGROUP LOW HIGH: a condition on its total of instructions.
counted() {
	echo "one(\"cgroup_events_total\"; {cgroup: \"$1\", event: \"instructions:u\"}) | between($2; $3)"
}

@test "cgroups that come, go and come back under their names have totals that only rise" {
	lab 'mkdir /sys/fs/cgroup/one'
	start_export -e instructions:u,page-faults -G "'*'" --no-inventory
	shows "$(counted /one 0 0)" 'statuses("cgroup"; {}) == ["exact"]'

	round 'mkdir /sys/fs/cgroup/two; inside one spin 1000000; inside two spin 3000000'
	shows "$(counted /one 2e6 2.1e6)" 'all(.cgroup != "/two")' 'one("export_cgroups"; {state: "counted"}) == 2' \
		'one("cpu_events_total"; {event: "instructions:u"}) > 8e6'

	round 'inside two spin 2000000; inside one spin 1000000; rmdir /sys/fs/cgroup/one'
	shows "$(counted /one 4e6 4.2e6)" "$(counted /two 4e6 4.1e6)" 'statuses("cgroup"; {}) == ["exact"]'
	is_well_formed

	round 'inside two spin 1000000; rmdir /sys/fs/cgroup/two; mkdir /sys/fs/cgroup/two; inside two spin 9000000'
	shows 'all(.cgroup != "/one")' "$(counted /two 6e6 6.2e6)" 'statuses("cgroup"; {}) == ["partial"]'

	round 'inside two spin 1000000; mkdir /sys/fs/cgroup/one'
	shows "$(counted /two 8e6 8.3e6)" 'statuses("cgroup"; {}) == ["exact"]' \
		'series("cgroup_inexact_rounds_total") | map(.value) == [1, 1]'

	round 'inside one spin 1000000'
	shows "$(counted /one 6e6 6.3e6)" 'statuses("cgroup"; {cgroup: "/one"}) == ["partial"]' \
		'series("cpu_inexact_rounds_total") | map(.value) == [0, 0]' 'one("export_replans_total") == 0'
	[[ ! $(lab cat errors) ]]
}

@test "cgroups' names stay apart, whatever is in them" {
	lab 'cd /sys/fs/cgroup; for name in "a\377" "a\376" "a\357\277\275" "a\357\277\275ff" "a\\\\xff" "a\"} 1" \
		"a\033[2J" "a\303\244" "a,b"; do mkdir "$(printf "$name")"; done'
	run -0 lab "perftally export --once --interval 0.01 --no-inventory -e page-faults -G 'a*' -G '/a\\xff/' -G ./a,b"
	is_well_formed
	shows '[series("cgroup_status")[].cgroup] | sort == (["/a\ufffdff", "/a\ufffdfe", "/a\ufffdef\ufffdbf\ufffdbd",
		"/a\ufffdef\ufffdbf\ufffdbdff", "/a\\xff", "/a\"} 1", "/a\ufffd1b[2J", "/a\u00e4", "/a,b"] | sort)'
}

@test "past the limit on cgroups, or on descriptors, the rest wait for a place" {
	lab 'cd /sys/fs/cgroup; mkdir b c d'
	start_export -e instructions:u -G "'*'" --max-cgroups 2 --no-inventory
	round 'mkdir /sys/fs/cgroup/a'
	shows '[series("cgroup_status")[].cgroup] == ["/b", "/c"]' 'one("export_cgroups"; {state: "over-limit"}) == 2'
	round 'rmdir /sys/fs/cgroup/b'
	round
	shows '[series("cgroup_status")[].cgroup] == ["/c", "/a"]' 'one("export_cgroups"; {state: "over-limit"}) == 1'
	[[ $(lab cat errors) == "perftally: only 2 of the 3 cgroups"*--max-cgroups*fewer ]]

	run -0 --separate-stderr lab "cd /sys/fs/cgroup; mkdir \$(seq 60); ulimit -n 200
		perftally export --once --interval 0.01 --no-inventory -e instructions:u -G '*'"
	shows 'series("export_cgroups") | map(.value) | .[0] > 10 and .[1] == 0 and add == 63'
	[[ $stderr == *"limit on open files"* ]]
}

@test "many events take turns on two counters, and a command still gets the other four" {
	lab 'mkdir /sys/fs/cgroup/one'
	events=$(printf 'armv8_pmuv3/inst_retired,name=i%s/u,' 1 2 3 4 5 6 7)
	start_export -e "${events%,}" --interval 0.5
	shows 'one("pmu_free_counters"; {kind: "general"}) >= 4' 'statuses("cpu"; {}) == ["estimated"]'
	run -0 lab "perftally stat -x, --no-pin -e '{instructions:u,instructions:u,instructions:u,instructions:u}' spin 30000000 2>&1"
	[[ $(grep -c '^600.*,100.00,' <<<"$output") == 4 ]]

	lab "kill $exporter; inside one spin 9000000000 >/dev/null 2>&1 &"
	run -0 lab "perftally export --once --interval 0.3 --no-inventory -e ${events%,} -G one"
	shows 'statuses("cpu"; {}) + statuses("cgroup"; {}) == ["estimated", "estimated"]' \
		'one("export_round_seconds") as $length | series("cpu_round_events") + series("cgroup_round_events") |
			length == 14 and all(.value / $length | between(0.85e9; 1.05e9))' \
		'series("cgroup_coverage_ratio") | map(.value) | add / length | between(0.2; 0.3)'
}

@test "holders are named without their arguments, and lose nothing to the inventory" {
	lab 'hold --background --pinned 1; hold --background --group 2'
	start_export -e instructions --interval 0.5 --inventory 0.5
	shows 'one("pmu_counters"; {kind: "general"}) == 6' 'one("pmu_free_counters"; {kind: "general"}) == 2' \
		'[series("holder_events"; {counter: "core"})[] | [.kind, .name, .pinned, .value]] | sort ==
			[["process", "hold", "false", 2], ["process", "hold", "true", 1], ["self", "perftally", "false", 1]]' \
		'one("holders_complete"; {source: "bpf"}) == 1'
	[[ $output != *background* ]]
	run -0 lab 'perftally stat -a --format json -e instructions,instructions --duration 1.2 2>&1'
	jq -e '[.counts[].status] == ["exact", "exact"]' <<<"$output"
	round
	shows 'one("cpu_inexact_rounds_total") == 0'
}

@test "counters that others take give no value, and counting resumes when they are free" {
	start_export -e instructions:u --no-inventory
	first=$output
	holder=$(lab 'hold --background --pinned 6')
	round
	round
	shows 'statuses("cpu"; {}) == ["not-counted"]' 'series("cpu_events_total") + series("cpu_coverage_ratio") == []'
	for _ in 1 2 3; do round; done
	shows 'one("export_replans_total") == 1' 'series("cpu_events_total") == []'
	lab "kill $holder; sleep 9"
	round
	shows 'statuses("cpu"; {}) == ["exact"]' 'one("export_replans_total") == 2'
	earlier=$first has_not_fallen
}

@test "a full disk keeps the last file whole, and loses no count" {
	lab 'mkdir -p /small /sys/fs/cgroup/one; mount -t tmpfs -o size=64k none /small; ln -s /small/x.prom x.prom'
	start_export -e instructions:u -G one --no-inventory
	before=$output
	run -0 lab 'cat /dev/zero >/small/ballast 2>/dev/null; inside one spin 1000000; sleep 3; cat x.prom'
	[[ $output == "$before" && $(lab 'ls -A /small' | xargs) == "ballast x.prom" ]]
	round 'rm /small/ballast'
	shows "$(counted /one 2e6 2.1e6)" 'one("export_write_failures_total") == 3' 'statuses("cgroup"; {}) == ["exact"]'
	[[ $(lab cat errors) == "perftally: cannot write to x.prom: No space left on device" ]]
}

@test "memory and descriptors stay flat while hundreds of cgroups come and go" {
	start_export -e instructions:u -G "'*'" --max-cgroups 20 --no-inventory --interval 0.1
	churn() {
		lab "cd /sys/fs/cgroup; for i in \$(seq $1 $2); do
				names=\$(seq -f %g-\$i 10); mkdir \$names; usleep 110000; rmdir \$names; done; sleep 1
			echo \$(ls /proc/$exporter/fd | wc -l) \$(awk '/^RssAnon/ { print \$2 }' /proc/$exporter/status)"
	}
	read -r descriptors memory < <(churn 1 8)
	read -r descriptors_after memory_after < <(churn 9 33)
	echo "descriptors $descriptors, $descriptors_after; KiB $memory, $memory_after"
	((descriptors_after == descriptors && memory_after <= memory + 16))
}

@test "the default events are exact in a cgroup, and the manual's queries find them" {
	lab 'mkdir /sys/fs/cgroup/one'
	start_export -G one --no-inventory
	round 'inside one spin 5000000'
	shows 'statuses("cpu"; {}) + statuses("cgroup"; {}) == ["exact", "exact"]' \
		'one("cgroup_clock_seconds_total") | between(0.01; 0.02)' 'one("cgroup_events_total"; {event: "cycles"}) | between(1e7; 2e7)'
	# Ten minutes from the time 0, in which each counter gains its present value every minute.
	queries=$(sed -n '/^```promql/,/^```$/{/^```/d;p}' "$BATS_TEST_DIRNAME/../../docs/export.md")
	jq -nR --arg queries "$queries" '{tests: [{interval: "1m",
		input_series: [inputs | capture("^(?<series>[^#].*) (?<value>.*)") |
			{series, values: (if .series | test("_total") then "0+\(.value)x10"
				elif .series | test("timestamp") then "0+0x10" else "\(.value)+0x10" end)}],
		promql_expr_test: [$queries | split("\n\n")[] |
			{expr: "count(\(.)\n) > bool 0", eval_time: "10m", exp_samples: [{labels: "{}", value: 1}]}]}]}' \
		<<<"$output" >"$BATS_TEST_TMPDIR/queries.yml"
	jq -e '.tests[0].promql_expr_test | length == 3' "$BATS_TEST_TMPDIR/queries.yml"
	promtool test rules "$BATS_TEST_TMPDIR/queries.yml"
}

@test "cgroups of version 1 are counted too, and one that is renamed is another" {
	lab 'mkdir /v1; until mount -t cgroup -o perf_event none /v1 2>/dev/null; do sleep 1; done; mkdir /v1/one'
	start_export -e instructions:u -G "'*'" --no-inventory
	round 'ROOT=/v1 inside one spin 1000000; mv /v1/one /v1/two; mkdir /v1/one'
	shows "$(counted /one 2e6 2.1e6)" 'statuses("cgroup"; {}) == ["partial"]'
	round 'ROOT=/v1 inside two spin 3000000'
	shows "$(counted /one 2e6 2.1e6)" "$(counted /two 6e6 6.1e6)"
}
