#!/usr/bin/env bats
# simpleperf's dialect, and Android's run-as as a script can imitate it.
# shellcheck disable=SC2016,SC2086,SC2154

load common

simpleperf() {
	run -0 --separate-stderr perftally simpleperf stat "$@"
}

# like PATTERN...: the lines of $output that are not empty match, one each.
like() {
	local i=0 pattern
	for pattern; do
		[[ ${lines[i]} =~ ^$pattern$ ]] || { echo "line $i is not $pattern" && return 1; }
		i=$((i + 1))
	done
	((i == ${#lines[@]}))
}

@test "the text goes to standard output, also from a link named simpleperf" {
	needs_kernel_counting
	ln -s "$(type -P perftally)" simpleperf
	run -0 --separate-stderr ./simpleperf stat -e task-clock,page-faults,cpu-clock touch-pages 2000
	like 'Performance counter statistics:' '# +count  event_name    # count / runtime' \
		' +[0-9]+\.[0-9]{6}\(ms\)  task-clock    # [0-9]\.[0-9]{6} cpus used' \
		' +2,[0-9]{3}  page-faults   # [0-9]+\.[0-9]{3} [KM]/sec' ' +[0-9.]+\(ms\)  cpu-clock     # ' \
		'Total test time: [0-9]+\.[0-9]{6} seconds\.'
	[[ ! $stderr ]]
	run -125 ./simpleperf record
	[[ $output == *"only 'stat'"* ]]
}

@test "--csv has simpleperf's columns, and a generated total" {
	needs_kernel_counting
	simpleperf --csv --group page-faults:u,page-faults:k touch-pages 2000
	rate='[0-9.]+,[KM]?/sec,'
	like 'Performance counter statistics,' "2[0-9]{3},page-faults:u,$rate" "[0-9]+,page-faults:k,$rate" \
		"2[0-9]{3},page-faults,$rate\\(generated\\)," 'Total test time,[0-9.]+,seconds,'
}

@test "the default events leave out what cannot be counted" {
	needs_kernel_counting
	needs_no_pmu
	simpleperf --csv true
	[[ $(sed '1d;$d' <<<"$output" | cut -d, -f2 | xargs) == "task-clock context-switches page-faults" ]]
}

@test "--per-thread and --per-core have their columns, and no rows where nothing ran" {
	needs_counting
	cpu=$(taskset -cp $$ | sed -E 's/.*: ([0-9]+).*/\1/')
	run -0 taskset -c "$cpu" perftally simpleperf stat --csv --per-thread --per-core -e page-faults:u threads pages=2000 join
	like '.*' "pages-2000,[0-9]+,[0-9]+,$cpu,20[0-9]{2},page-faults:u,.*" "threads,[0-9]+,[0-9]+,$cpu,.*" 'Total.*'
	run -0 taskset -c "$cpu" perftally simpleperf stat --per-core -e page-faults:u true
	like '.*' '# cpu  count  event_name +# count / runtime' "  $cpu +[0-9]+  page-faults:u .*" 'Total.*'
	simpleperf --per-thread --no-inherit --monitor-new-thread --sort comm -e page-faults:u threads name=z pages=2000 join
	like '.*' '# thread_name +pid +tid +count  event_name .*' '  threads .*' '  z .*' 'Total.*'
}

has_intervals() {
	(($(grep -c page-faults report) >= $1))
}

# last_interval OPTION...: leaves as $last the count of an interval that began after 3000 faults.
last_interval() {
	rm -f pid
	perftally simpleperf stat --csv --interval 20 -e page-faults:u "$@" \
		sh -c 'exec threads touch=3000 ready wait >pid' >report 3>&- &
	ends_with_test $!
	eventually test -s pid
	eventually has_intervals $(($(grep -c page-faults report) + 2))
	kill -USR1 "$(<pid)"
	wait $!
	last=$(grep page-faults report | tail -n 1 | cut -d, -f1)
}

@test "intervals are running totals, unless --interval-only-values" {
	needs_counting
	last_interval
	((last >= 3000))
	last_interval --interval-only-values
	((last < 1000))
}

@test "--verbose, -o, --tp-filter and -p with --duration" {
	needs_tracepoints
	simpleperf --verbose -o file -e syscalls:sys_enter_write --tp-filter 'count == 9' \
		dd if=/dev/zero of=/dev/null bs=9 count=4
	[[ ! $output ]]
	grep -Eq '^syscalls:sys_enter_write\(tid -1, cpu -1\): count 4, time_enabled [0-9]+, time running [0-9]+, id 1$' file
	start_threads steady=10 ready wait
	simpleperf --csv -p "$target" --duration 0.1 -e page-faults
	like '.*' '[0-9]+,page-faults,.*' 'Total test time,(0\.[1-9]|[1-9]).*'
	simpleperf --csv -p "$target" -e page-faults sh -c "$(until_faults "$target" 20)"
	like '.*' '[1-9][0-9]+,page-faults,.*' 'Total.*'
}

# An app, as $app, of a user who is not root; and a run-as that enters its folder, if it has one.
fake_android() {
	[[ $EUID != 0 ]] || user=as-nobody
	needs_counting "${user-}"
	package=com.example.app$$x$BATS_TEST_NUMBER
	mkdir -m 777 fake "$package" out
	printf '#!/bin/sh\necho "$*" >>"%s/out/calls"\ncd "%s/$1" && shift && exec "$@"\n' "$PWD" "$PWD" >fake/run-as
	chmod 755 fake/run-as
	PATH=$PWD/fake:$PATH
}

start_app() {
	read -r app < <(exec ${user-} bash -c "exec -a $package$1 threads name=worker steady=10 ready wait" 3>&-)
	ends_with_test "$app"
}

@test "--app goes through run-as, waits for the app, and writes our file" {
	fake_android
	${user-} perftally simpleperf stat --app "$package" --csv --per-thread --interval 10 -e page-faults:u -o out/file 3>&- &
	counter=$!
	ends_with_test $counter
	eventually grep -qs in-app out/calls
	start_app :service
	eventually grep -Eqs "^worker,$app,[0-9]+,[1-9][0-9]*,page-faults:u," out/file
	kill -TERM $counter
	wait $counter
	[[ -x $package/perftally ]]
	via=${user-} count --app "$package" -e page-faults:u sh -c "$(until_faults "$app" 20)"
	holds '.counts[0] | is("exact") and .value > 0'
}

@test "--app passes an interrupt on, and still reports" {
	fake_android
	start_app
	${user-} perftally simpleperf stat --app "$package" --csv --interval 10 -e page-faults:u >out/file 3>&- &
	ends_with_test $!
	eventually test -s out/file
	kill -TERM $!
	wait $!
	[[ $(tail -n 1 out/file) == "Total test time,"* ]]
}

@test "--app explains an app that run-as cannot enter, and a name that is none" {
	fake_android
	run -125 ${user-} perftally stat --app com.example.missing true
	[[ $output == *"run-as cannot enter com.example.missing"*debuggable* ]]
	via=${user-} refuses "no package name" --app 'a b'
}

@test "root needs no run-as" {
	[[ $EUID == 0 ]] || skip "needs root"
	fake_android
	start_app
	count --app "$package" --per-thread -e page-faults:u true
	holds "[.counts[].pid] == [$app, $app]"
	[[ ! -e out/calls ]]
}
