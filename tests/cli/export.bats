#!/usr/bin/env bats
# export on this machine's kernel, with Prometheus's own programs as its readers.
# alone: it counts whole CPUs
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load common
load ../textfile

unit=${BUILD:-$BATS_TEST_DIRNAME/../../build}/systemd/perftally-export.service

# start_export OPTION...: leaves it running as $exporter, with a first file.
start_export() {
	needs_whole_cpus
	find_prometheus
	perftally export -o x.prom "$@" 2>errors 3>&- &
	exporter=$!
	ends_with_test "$exporter"
	eventually test -e x.prom
}

has_done() {
	(($(awk '/^perftally_export_rounds_total/ { print $2 }' x.prom) >= $1))
}

@test "the node exporter serves the file as nobody, and no reader ever gets half of one" {
	umask 077
	start_export --interval 0.002 -e cpu-clock,page-faults,cycles
	[[ $(stat -c %a x.prom) == 644 ]]
	cp "$(type -P prometheus-node-exporter)" . && chmod 755 prometheus-node-exporter
	as=()
	((EUID)) || as=(as-nobody)
	"${as[@]}" ./prometheus-node-exporter --web.listen-address 127.0.0.1:0 --collector.disable-defaults \
		--collector.textfile --collector.textfile.directory . --web.disable-exporter-metrics &>log 3>&- &
	ends_with_test $!
	disown $!
	eventually grep -q 'Listening on' log
	address=$(sed -n 's/.*Listening on.*address=\(127.0.0.1:[0-9]*\).*/\1/p' log)
	[[ $address ]]

	run -0 curl -fsS --noproxy '*' "http://$address/metrics?n=[1-100]"
	[[ $(grep -c '^node_textfile_scrape_error 0' <<<"$output") == 100 ]]
	[[ $(grep -c '^perftally_holders_complete' <<<"$output") == 100 ]]
	earlier=$(curl -fsS --noproxy '*' "http://$address/metrics")
	eventually has_done $(($(awk '/^perftally_export_rounds_total/ { print $2 }' <<<"$earlier") + 2))
	run -0 cat x.prom
	is_well_formed
	has_not_fallen
	shows "series(\"cpu_clock_seconds_total\") | length == $(getconf _NPROCESSORS_ONLN)"
	kill "$exporter" && wait "$exporter"
}

@test "an event that cannot be counted has a status and no value, and its cause is told once" {
	needs_whole_cpus
	needs_no_pmu
	run -0 --separate-stderr perftally export -o x.prom --rounds 3 --interval 0.01 --no-inventory
	[[ $stderr == "perftally: no counts of cycles and instructions: "*"no PMU"* && $stderr != *$'\n'* ]]
	output=$(<x.prom)
	shows 'statuses("cpu"; {event: "cycles"}) == ["unsupported"]' 'one("export_rounds_total") == 3' \
		'map(select(.event == "cycles").metric) | unique == ["cpu_inexact_rounds_total", "cpu_status"]'
}

@test "--once writes gauges, since one run's count says nothing of the next's" {
	needs_whole_cpus
	find_prometheus
	run -0 perftally export --once --interval 0.05 -e cpu-clock,page-faults -C 0 --no-inventory
	is_well_formed
	shows 'all(.metric | endswith("_total") | not)' 'one("cpu_round_clock_seconds") >= 0.049' \
		"one(\"export_timestamp_seconds\") | between($EPOCHSECONDS - 60; $EPOCHSECONDS + 1)"
}

@test "holders have their names, escaped and apart, and never their arguments" {
	needs_whole_cpus
	find_prometheus
	for name in $'k\xff' $'k\xfe' $'k"\\\n' $'k\xfe'; do
		[[ -e $name ]] || cp "$(type -P keep)" "$name"
		ends_with_test "$("./$name" descriptor 3>&-)"
	done
	run -0 perftally export --once --interval 0.01 -e page-faults
	is_well_formed
	shows '[series("holder_events")[] | select(.name | test("^k[^e]")) | [.name, .value]] | sort ==
		[["k\"\\\n", 1], ["k\ufffdfe", 2], ["k\ufffdff", 1]]' \
		"one(\"holder_events\"; {kind: \"self\"}) >= $(getconf _NPROCESSORS_ONLN)"
	[[ $output != *descriptor* ]]
}

@test "SIGTERM ends it with a last file that says so" {
	start_export --interval 0.01 -e cpu-clock --no-inventory
	run -0 cat x.prom
	shows 'one("export_running") == 1' 'one("export_interval_seconds") == 0.01'
	earlier=$output
	kill "$exporter"
	wait "$exporter"
	run -0 cat x.prom
	shows 'one("export_running") == 0'
	has_not_fallen
	[[ $(ls -A) == $'errors\nx.prom' && ! -s errors ]]
}

@test "memory and descriptors stay flat over thousands of rounds" {
	# What AddressSanitizer holds back would pass for growth.
	ASAN_OPTIONS=${ASAN_OPTIONS-}:quarantine_size_mb=0:thread_local_quarantine_size_kb=0:detect_stack_use_after_return=0 \
		start_export --interval 0.0002 --no-inventory
	highest_descriptor() { find "/proc/$exporter/fd" -mindepth 1 -printf '%f\n' 2>/dev/null | sort -n | tail -n 1; }
	kibibytes() { awk '/^RssAnon/ { print $2 }' "/proc/$exporter/status"; }
	eventually has_done 500
	highest=$(highest_descriptor) memory=$(kibibytes)
	eventually has_done $(($(awk '/^perftally_export_rounds_total/ { print $2 }' x.prom) + 3000))
	echo "KiB: $memory, then $(kibibytes)"
	(($(kibibytes) <= memory + 32))
	# A round has some open for a moment.
	has_no_more_descriptors() { (($(highest_descriptor) <= highest)); }
	eventually has_no_more_descriptors
	kill "$exporter" && wait "$exporter"
}

@test "a wrong call is refused, and the earlier file stays" {
	echo earlier >x.prom
	refused() {
		run -125 perftally export "${@:2}"
		[[ $output == *$1* && $(<x.prom) == earlier ]]
	}
	refused "-o must name"
	refused "cannot go with" -o x.prom --once --rounds 2
	refused "No such file" -o missing/x.prom
	refused "--interval takes" -o x.prom --interval 0
	refused "--max-cgroups" -o x.prom --max-cgroups 4097
	refused "given nothing" -o x.prom -G ''
	refused "none of the chosen CPUs" -o x.prom -C 8000
	refused "their series would be one" -o x.prom -e page-faults -e cs,page-faults
	refused "only of a command" -o x.prom -e wall-time
	refused "lasting change" -o x.prom -e kprobe:vfs_read
	needs_whole_cpus
	refused "No space left" -o /dev/full --once --interval 0.01 --no-inventory
	grep -q cgroup2 /proc/mounts || skip "no cgroups are mounted"
	refused "'..' is no part" -o x.prom -G ../x
}

@test "a user who may not count CPUs is told how; a file that cannot be replaced is not written in place" {
	((EUID == 0 && $(</proc/sys/kernel/perf_event_paranoid) > 0)) || skip "it takes root and perf_event_paranoid above 0"
	run -125 as-nobody perftally export --once
	[[ $output == *perf_event_paranoid*try:* ]]
	install -m 666 /dev/null x.prom
	run -125 as-nobody perftally export --once -o x.prom
	[[ $output == *"cannot write to x.prom: Permission denied"* ]]
}

@test "systemd accepts the unit, and rates it as well confined" {
	type -P systemd-analyze || skip "there is no systemd-analyze"
	sed "s|^ExecStart=[^ ]*|ExecStart=$(type -P perftally)|" "$unit" >perftally-export.service
	run -0 systemd-analyze verify --man=no ./perftally-export.service
	[[ $output != *perftally-export* ]]
	systemd-analyze security --offline=true --threshold=25 ./perftally-export.service
}

@test "the unit makes a missing folder, which anybody can read, and leaves one that is there" {
	local prepare
	prepare=$(sed -n 's/\$\$/$/g; s/^ExecStartPre=+//p' "$unit")
	umask 077
	TEXTFILE="$PWD/new/node exporter/x.prom" sh -c "$prepare"
	[[ $(stat -c %a new "new/node exporter" | xargs) == "755 755" ]]
	chmod 2770 new
	TEXTFILE=$PWD/new/x.prom sh -c "$prepare"
	[[ $(stat -c %a new) == 2770 ]]
	# Without the minus, systemd starts nothing while the default folder is absent.
	run -0 grep ^ReadWritePaths= "$unit"
	[[ $output == ReadWritePaths=-/* ]]
}

@test "the unit's capabilities and system calls are enough" {
	type -P systemd-analyze || skip "there is no systemd-analyze"
	((EUID == 0)) || skip "it takes root"
	! ldd "$(type -P perftally)" | grep -q libasan || skip "the sanitizers make calls of their own"
	needs_whole_cpus
	calls_in() {
		local name
		for name; do
			# shellcheck disable=SC2046
			[[ $name == @* ]] && calls_in $(systemd-analyze syscall-filter "$name" | awk 'NR > 1 && $1 !~ /^#/ { print $1 }') ||
				echo "$name"
		done
	}
	declare -A allowed
	while read -r names; do
		# shellcheck disable=SC2086
		for call in $(trap - DEBUG && calls_in ${names#\~}); do
			[[ $names == \~* ]] && allowed[$call]= || allowed[$call]=yes
		done
	done < <(sed -n 's/^SystemCallFilter=//p' "$unit")

	capabilities=$(sed -n 's/^CapabilityBoundingSet=//p' "$unit" | sed 's/ *CAP_/,+/g' | tr '[:upper:]' '[:lower:]')
	setpriv --no-new-privs --bounding-set "-all$capabilities" \
		strace -fo calls perftally export -o x.prom --rounds 2 --interval 0.01 -G /
	output=$(<x.prom)
	shows 'statuses("cpu"; {event: "page-faults"}) == ["exact"]' \
		"series(\"holders_complete\")[0].source == $(perftally holders --format json | jq .source)"
	grep -q perf_event_open calls
	while read -r call; do
		[[ ${allowed[$call]} ]] || { echo "the unit forbids $call" && false; }
	done < <(sed -n 's/^[0-9]* *\([a-z0-9_]*\)(.*/\1/p' calls | sort -u)
}
