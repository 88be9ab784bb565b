#!/usr/bin/env bats
# perf's flags and layouts, beside the installed perf and beside 7.3.
# alone: it counts whole CPUs
# shellcheck disable=SC2016,SC2034,SC2154

load common
load ../beside-perf

at() {
	sh -c "$1"
}

first_cpu() {
	taskset -cp $$ | sed -E 's/.*: ([0-9]+).*/\1/'
}

beside_newest() {
	local folder
	folder=$(fetch_newest_perf) || skip "cannot fetch the newest perf"
	beside_perf_73 "$folder/bin/perf-newest"
}

compare_commands() {
	needs_tracepoints
	prepare_work "$(first_cpu)"
	for options in "" "-r 3" "-I 60000" "-I 60000 --summary" "--no-scale -S" "$@"; do
		agrees_with_perf "$options"
	done
}

compare_cpus() {
	needs_tracepoints
	needs_whole_cpus
	prepare_work "$(first_cpu)"
	for options in -a "-C $(first_cpu)" "-a -A" "-a --per-"{core,die,socket,node} \
		"-a -A -I 60000" "-a --per-core -I 60000" "-a --per-socket -r 2" "$@"; do
		agrees_with_perf "$options"
	done
}

compare_processes() {
	needs_tracepoints
	prepare_copier
	ends_with_test "$copier"
	for options in "-p $copier" "-t $copier" "-p $copier --per-thread" \
		"-p $copier --per-thread -I 60000"; do
		agrees_with_perf "$options"
	done
}

@test "a command has perf's columns and counts: once, repeated and in intervals" {
	compare_commands
}

@test "CPUs have perf's columns and counts in every aggregation mode" {
	compare_cpus
}

@test "so have clusters and caches" {
	needs_tracepoints
	needs_whole_cpus
	perf stat -a --per-cluster true &>/dev/null || skip "this perf has no --per-cluster"
	prepare_work "$(first_cpu)"
	for options in --per-cluster --per-cache --per-cache=L2; do
		agrees_with_perf "-a $options"
	done
}

@test "a running process has perf's columns and counts" {
	compare_processes
}

@test "7.3: a command has its columns and counts, also with its new flags" {
	beside_newest
	compare_commands -d --no-affinity "--hide-zero-events -e alignment-faults"
}

@test "7.3: CPUs have its columns and counts in every aggregation mode" {
	beside_newest
	compare_cpus "-a --per-"{cluster,cache,cache=L2} "-a --no-merge"
}

@test "7.3: a running process has its columns and counts" {
	beside_newest
	compare_processes
}

@test "7.3: the default events and metrics are its own" {
	needs_whole_cpus
	needs_no_pmu
	beside_newest
	work=true
	for options in "" -a "-a -A" "-a --per-socket" -ddd; do
		has_defaults_of_perf "$options"
	done
}

@test "7.3: its default metrics follow from the counts, and -M takes their names" {
	needs_kernel_counting
	export PERFTALLY_PERF_VERSION=7.3
	for options in "" -Mpage_faults_per_second; do
		perftally stat -j $options touch-pages 3000 2>lines
		jq -es 'INDEX(.event) |
			(."page-faults"."counter-value" | tonumber) as $faults |
			(."task-clock"."counter-value" | tonumber / 1000) as $seconds |
			(map(select(."metric-unit" == "faults/sec  page_faults_per_second"))[0]."metric-value" | tonumber) as $rate |
			$faults > 3000 and ($rate * $seconds / $faults - 1 | fabs) < 1e-4' lines
	done
}

@test "perf version names the layouts, and a version that is not known is refused" {
	ln -s "$(type -P perftally)" perf
	for word in version --version -v; do
		[[ $(./perf $word) == "perf version 6.1.0-perftally-"[0-9]* ]]
	done
	[[ $(PERFTALLY_PERF_VERSION=7.3 ./perf version) == "perf version 7.3.0-perftally-"* ]]
	[[ $(PERFTALLY_PERF_VERSION=7.3.11 ./perf version) == "perf version 7.3.0-"* ]]
	[[ $(PERFTALLY_PERF_VERSION=7.3 perftally version) == "$(perftally --version)" ]]
	for version in 6.12 7 7.30 new; do
		PERFTALLY_PERF_VERSION=$version refuses "PERFTALLY_PERF_VERSION is '$version'*6.1*7.3" -x,
		PERFTALLY_PERF_VERSION=$version run -125 ./perf version
	done
}

@test "perftally's own report is the same under any version" {
	needs_counting
	names() { perftally stat --format json -d true 2>&1 | jq -c '[.counts[].event, .metrics[].name]'; }
	[[ $(PERFTALLY_PERF_VERSION=7.3 names) == "$(names)" ]]
}

@test "--hide-zero-events leaves out an exact 0, and nothing else" {
	needs_counting
	count --hide-zero-events -e page-faults:u,dummy:u true
	holds '[.counts[].event] == ["page-faults:u"]'
	run -0 --separate-stderr perftally stat -x, --hide-zero-events -e dummy:u sh -c 'sleep 1000 >&- 2>&- 3>&- & echo $!'
	ends_with_test "$output"
	[[ $stderr == 0,,dummy:u,*,99.99,* ]]
}

@test "list --raw-dump gives names that perf lists too, and that stat takes" {
	needs_counting
	ln -s "$(type -P perftally)" perf
	run -0 --separate-stderr ./perf list --raw-dump sw
	[[ ${#lines[@]} == 1 && $output == *" " ]]
	for name in task-clock page-faults minor-faults; do
		[[ " $output" == *" $name "* && " $(perf list --raw-dump sw)" == *" $name "* ]]
	done
	perftally stat --quiet -e "$(xargs <<<"$output" | tr ' ' ,)" true
	[[ $(./perf list --raw-dump 'm??or-faults') == "minor-faults major-faults " ]]
	[[ " $(./perf list --raw-dump)" == *" $output"* ]]
	run -125 ./perf list --raw-dump --format json
}

@test "-d adds perf's events, in its order" {
	needs_counting
	names() { "$1" stat -x, -e page-faults:u "$2" true 2>&1 | cut -d, -f3 | sed 's/:u$//' | grep .; }
	for level in -d -dd -ddd; do
		diff <(names perf $level) <(names perftally $level)
	done
}

@test "a link named perf writes perf's text, with a row for each of its default events" {
	needs_kernel_counting
	ln -s "$(type -P perftally)" perf
	run -3 --separate-stderr ./perf stat sh -c 'exit 3'
	[[ $stderr == *"Performance counter stats for 'sh -c exit 3':"*"seconds time elapsed"* ]]
	for event in task-clock context-switches page-faults cycles instructions branch-misses; do
		grep -Eq "^ *([0-9.]+|<not supported>) +(msec )?$event" <<<"$stderr"
	done
	[[ $stderr != *warning:* ]]
	run -0 --separate-stderr ./perf stat --format json true
	holds 'is("page-faults"; "exact")'
}

@test "each flag of perf's that is lacking is refused by its own name" {
	for flag in transaction bpf-prog=1 bpf-counters bpf-attr-map=x metric-no-merge record-tpebs \
		tpebs-mode=min smi-cost percore-show-thread iostat; do
		refuses "--${flag%=*} is not in perftally" "--$flag"
	done
	refuses "--transaction is not" -T
	run -125 perftally stat record true
	[[ $output == *"'perf stat record'"* ]]
}

documents_every_flag() {
	flags=$("$their_perf" stat -h 2>&1 | sed -En 's/^ +(-., )?(--[a-z-]+).*/\2/p')
	[[ $flags == *--interval-print* ]]
	for flag in $flags; do
		grep -q -e "\`$flag\`" "$BATS_TEST_DIRNAME/../../docs/perf.md" ||
			{ echo "$flag is missing" && false; }
	done
}

@test "docs/perf.md has every flag of the installed perf" {
	documents_every_flag
}

@test "7.3: docs/perf.md has every flag of it" {
	beside_newest
	documents_every_flag
}

@test "flags that contradict each other are refused" {
	refuses "-x and -j" -x, -j
	refuses "--format cannot" -x, --format json
	refuses "cannot go together" --all-user --all-kernel
	refuses "cannot go together" -o file --log-fd 1
	refuses "not by both" -a --per-core --per-socket
	refuses "need -I" --interval-count 2
	refuses "never start" -D -1
	refuses "needs -r" --table
	refuses "-n cannot" -n -d
	refuses "L1, L2" -a --per-cache=L9
}

@test "a German locale changes perf's text, and no machine format" {
	needs_counting
	localedef -i de_DE -f ISO-8859-1 "$PWD/de_DE" 2>/dev/null || skip "cannot build a German locale"
	german() { LOCPATH=$PWD LC_ALL=de_DE perftally stat -e task-clock,page-faults:u "$@" touch-pages 2000 2>&1; }
	german -B | grep -Eq '^ +2\.[0-9]{3} +page-faults'
	german --no-big-num | grep -Eq '^ +2[0-9]{3} +page-faults'
	german -x, | awk -F, 'NF != 7 || $5 != "100.00" { exit 1 } END { exit NR != 2 }'
	german -j | jq -es 'map(."pcnt-running") == [100, 100]'
	german --format csv | grep -Eq '^task-clock,[0-9]+,ns,exact,1,.*,0\.[0-9]+,exact'
}

@test "no thread's name breaks a format, or is a formula" {
	needs_counting
	names=('a,b"c\d' $'two\nlines' $'bad\xff' '=1+1')
	for name in "${names[@]}"; do steps+=("name=$name" pages=1); done
	for format in "--format json" "--format csv" "-x," -j; do
		# shellcheck disable=SC2086
		perftally stat $format -o "out${format#* }" --per-thread -e page-faults:u threads "${steps[@]}" join
	done
	perftally simpleperf stat --csv --per-thread -e page-faults:u threads "${steps[@]}" join >simple
	python3 -I - <<-'END'
		import csv, json
		wanted = {'a,b"c\\d', 'two\nlines', 'bad\ufffd', '=1+1', 'threads'}
		def rows(name): return list(csv.reader(open(name, newline='', encoding='utf-8')))
		def comms(texts): return {text.rsplit('-', 1)[0] for text in texts}
		assert {row['thread'] for row in json.load(open('outjson', 'rb'))['counts']} == wanted
		assert comms(json.loads(line)['thread'] for line in open('out-j', 'rb')) == wanted
		perf = rows('out-x,')[2:]
		assert comms(row[0] for row in perf) == wanted and {len(row) for row in perf} == {8}
		assert {row[0] for row in rows('simple')[1:-1]} == wanted
		head, *ours = rows('outcsv')
		assert {row[head.index('thread')] for row in ours} == wanted - {'=1+1'} | {"'=1+1", ''}
	END
}

@test "a partial value never shows 100, and warnings stay out of the stream" {
	needs_counting
	run -0 --separate-stderr perftally stat -x, -e page-faults:u sh -c 'sleep 1000 >&- 2>&- 3>&- & echo $!'
	ends_with_test "$output"
	[[ $stderr =~ ^[0-9]+,,page-faults:u,[0-9]+,99\.99,,$ ]]
	run -0 --separate-stderr perftally stat -j -o file -e page-faults:u sh -c 'sleep 1000 >&- 2>&- 3>&- & echo $!'
	ends_with_test "$output"
	jq -e '."pcnt-running" < 100' file
	[[ $stderr == *"warning: partial"* ]]
}

@test "--append, --log-fd and --quiet send the report where perf would" {
	needs_counting
	for _ in 1 2; do perftally stat -x, -o file --append -e page-faults:u true; done
	[[ $(grep -c '^# started on ' file) == 2 && $(grep -c page-faults file) == 2 ]]
	for _ in 1 2; do perftally stat --format csv -o table --append -e page-faults:u true; done
	[[ $(grep -c ^event, table) == 1 && $(grep -c ^page-faults table) == 2 ]]
	run -0 --separate-stderr perftally stat -x '\t' --log-fd 1 --append -e page-faults:u true
	[[ $output == [0-9]*$'\t\tpage-faults:u\t'* && ! $stderr ]]
	run -4 perftally stat --quiet sh -c 'exit 4'
	[[ ! $output ]]
	refuses "Bad file descriptor" --log-fd 99
}

@test "-n, -v, --table and --no-csv-summary" {
	needs_counting
	run -0 perftally stat -B -n -r 3 --table true
	[[ $(grep -Ec '^ +[0-9.]+ \([-+][0-9.]+\) #' <<<"$output") == 3 && $output != *task-clock* ]]
	count -n -r 3 --table true
	holds '.counts == []' '.wall_times | length == 3'
	count -v -e page-faults:u true
	holds '.counts[0] | .raw == .value and .running > 0 and .running == .enabled'
	run -0 perftally stat -x, -v -e page-faults:u true
	[[ ${lines[0]} =~ ^page-faults:u:\ ([0-9]+)\ [0-9]+\ [0-9]+$ && ${lines[1]} == "${BASH_REMATCH[1]},"* ]]
	run -0 perftally stat -x, -I 60000 --summary --no-csv-summary -e page-faults:u true
	[[ ${lines[1]} =~ ^[0-9]+,,page-faults ]]
}

@test "--all-user and --all-kernel are for events without a mode of their own" {
	needs_kernel_counting
	count --all-user -e page-faults,minor-faults:k touch-pages 3000
	holds 'value("page-faults:u") > 3000' 'value("minor-faults:k") < 100'
	count --all-kernel -e page-faults touch-pages 3000
	holds 'value("page-faults:k") < 100'
	run -0 perftally stat -x, --all-kernel -e page-faults touch-pages 3000
	[[ $output =~ ^[0-9]{1,2},,page-faults, ]]
}

@test "--pfm-events takes libpfm's names" {
	needs_counting
	count --pfm-events PERF_COUNT_SW_PAGE_FAULTS:u touch-pages 3000
	holds '.counts[0] | exactly(3000; 3500)'
}
