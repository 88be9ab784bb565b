#!/usr/bin/env bats
# `topdown --import`: from saved counts to metrics. tests/unit/import-*.c try the ways of writing them.
# shellcheck disable=SC2154,SC2030,SC2031

load common

skylake=GenuineIntel-6-5E icelake=GenuineIntel-6-7E icelake_server=GenuineIntel-6-6A
alderlake=GenuineIntel-6-97 zen4=AuthenticAMD-25-11 neoverse=0x410fd490

# imports [-STATUS] FILE MODEL OPTION...: leaves the JSON report for `holds`.
imports() {
	local expected=-0
	[[ $1 != -[0-9]* ]] || { expected=$1 && shift; }
	run "$expected" --separate-stderr perftally topdown --format json --import "$1" ${2:+--cpu-model "$2"} "${@:3}"
	stderr=$output
}

# counts VALUE EVENT...: prints them as perf's text does.
counts() {
	printf '%18s      %s\n' "$@"
}

# is NAME VALUE...: those nodes or metrics of the last report have these values, to four decimals.
is() {
	local conditions=()
	while (($#)); do
		conditions+=("[.nodes[], .metrics[] | select(.name == \"$1\").value | values | . * 1e4 | round / 1e4] == [$2]")
		shift 2
	done
	holds "${conditions[@]}"
}

# says TEXT: a note or a reason has it.
says() {
	holds "any(.. | strings; contains(\"$1\"))"
}

# Prints "PMU NAME VALUE" for each metric that perf printed in FILE.
printed_in() {
	sed -E 's/([0-9]),([0-9]) %/\1.\2 %/; s/\([0-9.,]+%\)//' "$1" | awk -F '#' '
		{ if (match($1, /cpu_(core|atom)/)) pmu = substr($1, RSTART, RLENGTH) }
		{ for (i = 2; i <= NF; i++) {
			name = $i; value = $i
			sub(/^ */, "", value); sub(/[% ].*/, "", value)
			sub(/^ *[0-9.]+ *(%|M?PKI)? */, "", name); sub(/ *$/, "", name); gsub(/ /, "_", name)
			sub(/^tma_/, "", name)
			print (pmu ? pmu : "-"), tolower(name), value
		} }'
}

@test "the values that perf printed in the corpus are reproduced to the digit" {
	local folder=${PERFTALLY_CORPUS-}/perfstat/metrics file model scale names printed checked=0
	[[ -d $folder ]] || skip "PERFTALLY_CORPUS names no corpus"
	# What perf computed without a formula of the catalog, and so has no name there.
	local exceptions='cpus_utilized|/sec|ghz|insn_per_cycle|of_all_branches'
	# Older perf calls one node otherwise, and the catalog has since replaced a rate by this ratio.
	local renamed='s/ branch_mispredict / branch_mispredicts /; s/branch_miss_pred_rate/branch_misprediction_ratio/'
	while read -r file model scale names; do
		imports "$folder/$file.txt" "$model" ${names:+-M "$names"}
		printed=$(printed_in "$folder/$file.txt" | grep -Ev "$exceptions" | sed "$renamed")
		while read -r pmu name value; do
			found=$(jq -e --arg pmu "$pmu" --arg name "$name" "first(.nodes[], .metrics[] |
				select(.name == \$name and (\$pmu == \"-\" or .pmu == \$pmu))).value * $scale" <<<"$output")
			decimals=${value#*.}
			echo "$file: $pmu $name is $found, and perf printed $value"
			[[ $(printf '%.*f' "${#decimals}" "$found") == "$value" ]]
			checked=$((checked + 1))
		done <<<"$printed"
	done <<-EOF
		alderlake-hybrid-topdownl1-a $alderlake 1
		icelake-family-topdownl1-a $icelake 1
		intel-224cpu-topdown-l2 GenuineIntel-6-8F 1
		neoverse-n2-branch $neoverse 1 branch_pki,branch_mpki,branch_misprediction_ratio
		skylake-topdownl1 $skylake 0.01
		zen4-interval-space-and-comma-locale $zen4 1
		zen4-pipelinel1 $zen4 1
	EOF
	((checked == 48))
}

@test "an event is found under any of its spellings" {
	local cycles latency
	for cycles in cycles CPU-CYCLES cpu/cycles/ cpu_clk_unhalted.thread CPU_CLK_UNHALTED.THREAD_P r003c \
		cpu@event=0x3c@ cpu/event=60,umask=0x0,period=2000003/ cpu/config=0x3c/ cycles:pp cycles:uk; do
		counts 1,000 "$cycles" 2,500 r00c0 >saved
		imports saved $icelake -M tma_info_thread_ipc
		is tma_info_thread_ipc 2.5
	done
	for latency in cpu/de_no_dispatch_per_slot.no_ops_from_frontend,cmask=6/ r1060001a0 \
		cpu/cmask=0x6,umask=1,event=0x1a0/; do
		counts 1,000 cycles 900 de_no_dispatch_per_slot.no_ops_from_frontend 100 "$latency" >saved
		imports saved $zen4
		is frontend_bound 15 frontend_bound_latency 10
	done
	counts 1,000 armv8_pmuv3_0/cpu_cycles/ 2,000 r3d 100 branch-misses 100 br_mis_pred >saved
	imports saved $neoverse
	is backend_bound 10
}

@test "a metric takes the copies in its own group" {
	counts 300 de_src_op_disp.all 100 ls_not_halted_cyc 240 ex_ret_ops \
		120 de_no_dispatch_per_slot.no_ops_from_frontend 200 ls_not_halted_cyc \
		720 de_no_dispatch_per_slot.backend_stalls 300 ls_not_halted_cyc >saved
	imports saved $zen4
	is bad_speculation 10 retiring 40 frontend_bound 10 backend_bound 40
	imports saved $zen4 --nodes backend_bound
	is backend_bound 40

	# Groups that are no metric's show by their percentages.
	counts 1 'faults  (40.00%)' 2 'cycles  (40.00%)' 30 'branches  (60.00%)' 5 'r1234  (60.00%)' 10 'cycles  (60.00%)' >saved
	imports saved $zen4 --formula 'rate=branches/cycles'
	is rate 3
	holds '.metrics[0] | .status == "estimated" and .coverage == 0.6'
}

@test "modifiers are never mixed" {
	counts 1,000 cycles:u 2,000 instructions:u 5,000 cycles >saved
	imports saved $icelake -M tma_info_thread_ipc
	is tma_info_thread_ipc 2
	says "user mode alone"
	counts 1,000 cycles 2,000 instructions:u 30 cycles:k >saved
	imports saved $icelake -M tma_info_thread_ipc,tma_info_system_kernel_utilization
	is tma_info_thread_ipc '' tma_info_system_kernel_utilization 0.03
	says "only with other modifiers"
	counts 1,000 cycles:u 30 cycles:k >saved
	imports -125 saved $icelake -M tma_info_system_kernel_utilization
}

@test "kinds of core stay apart, and the instances of an uncore PMU add up" {
	counts 100 cpu_core/cycles/ 300 cpu_core/instructions/ 100 'cycles [cpu_atom]' 50 cpu_atom/instructions/ >saved
	imports saved $alderlake --formula 'ipc=instructions/cycles' --formula 'small=cpu_atom@instructions@/cpu_atom@cycles@'
	is ipc 1.75 small 0.5
	sed -i 's/$/  (50.00%)/' saved
	imports saved $alderlake --formula 'ipc=instructions/cycles' --formula 'big=cpu_core@instructions@'
	is ipc '' big 300
	counts 100 cycles 300 instructions >saved
	imports saved $alderlake -M tma_info_thread_ipc
	says "taken to be of P-cores"

	local formulas=(--formula 'rate=UNC_M_CAS_COUNT.RD/duration_time' --formula 'each=UNC_M_CAS_COUNT.RD/source_count(UNC_M_CAS_COUNT.RD)')
	counts 10 uncore_imc_0/UNC_M_CAS_COUNT.RD/ 30 'unc_m_cas_count.rd [uncore_imc_1]' 2.000000000 'seconds time elapsed' >saved
	imports saved $icelake_server "${formulas[@]}"
	is rate 20 each 20
	counts 40 UNC_M_CAS_COUNT.RD 2.000000000 'seconds time elapsed' >saved
	imports saved $icelake_server "${formulas[@]}"
	is rate 20 each ''
	says "--assume source_count=N"
	imports saved $icelake_server "${formulas[@]}" --assume source_count=4
	is each 10
}

@test "a formula for whole cores is not applied to a thread, and shares of 181% are flagged" {
	counts 2,000 CPU_CLK_UNHALTED.THREAD_ANY 1,000 IDQ_UOPS_NOT_DELIVERED.CORE 2,000 UOPS_RETIRED.RETIRE_SLOTS \
		2,200 UOPS_ISSUED.ANY 100 INT_MISC.RECOVERY_CYCLES_ANY >body
	{ echo " Performance counter stats for 'system wide':" && cat body; } >saved
	imports saved $skylake
	is frontend_bound 25 retiring 50 bad_speculation 10 backend_bound 15
	says "SMT is taken to have been on"
	{ echo " Performance counter stats for './a.out':" && cat body; } >saved
	imports -125 saved $skylake
	holds 'all(.nodes[]; .value == null)'
	# What perf counts for a command does serve, as an approximation.
	counts 1,000 CPU_CLK_UNHALTED.THREAD 10 CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE 10 CPU_CLK_UNHALTED.REF_XCLK >>saved
	imports saved $skylake
	is frontend_bound 25 retiring 50 bad_speculation 10 backend_bound 15
	holds 'all(.nodes[]; .status == "estimated")'
	says "one thread"

	counts 1,000 cycles 5,400 de_no_dispatch_per_slot.no_ops_from_frontend 2,460 de_no_dispatch_per_slot.backend_stalls \
		3,000 ex_ret_ops 3,000 de_src_op_disp.all 0 de_no_dispatch_per_slot.smt_contention >saved
	imports saved $zen4
	holds '[.nodes[].value] | add | round == 181'
	says 181
	imports -125 saved $zen4 --strict
}

@test "what a file does not show is asked for, not guessed" {
	counts 1,000 cycles 1,000 IDQ_UOPS_NOT_DELIVERED.CORE >saved
	imports -125 saved $skylake
	says "--assume smt_on=0 or =1"
	imports saved $skylake --assume smt_on=0
	is frontend_bound 25
	imports saved $skylake --formula 'each=cycles/#num_cpus_online' --assume num_cpus_online=8
	is each 125

	local options
	while IFS='|' read -r options message; do
		# shellcheck disable=SC2086
		run -125 --separate-stderr perftally topdown $options
		[[ $stderr == *"$message"* ]]
	done <<-EOF
		--import saved|add --cpu-model ID
		--import absent --cpu-model $skylake|cannot read absent
		--import . --cpu-model $skylake|cannot read .
		--import /dev/zero --cpu-model $skylake|is not text
		--import /dev/null --cpu-model $skylake|perf writes to standard error
		--import saved --cpu-model $skylake --assume smt=1|the names are smt_on,
		--import saved --cpu-model $skylake --assume smt_on=2|must be 0 or 1
		--import saved --decimal-mark dot|point or comma
		--assume smt_on=1 true|add --import FILE
	EOF
}

@test "a clock without a unit is in nanoseconds if it is whole, and else in milliseconds" {
	local line seconds
	while IFS='|' read -r seconds line; do
		echo "$line" >saved
		imports saved "" --formula 'micro=task\-clock*1e6'
		is micro "$(jq -n "$seconds * 1e6 | round")"
	done <<-'EOF'
		2|     2,000,000,000      task-clock:u     #    0.995 CPUs utilized
		2|     2.000.000.000      task-clock       #    0,995 CPUs utilized
		2|        2000000000      software/task-clock/
		0.000123|           123,000      task-clock
		0.000123|           123.000      task-clock
		2|2000000000,,task-clock,2000000000,100.00,0.995,CPUs utilized
		2|{"counter-value" : "2000000000.000000", "unit" : "", "event" : "task-clock", "pcnt-running" : 100.00}
		2|       2000.000000      task-clock       #    0.995 CPUs utilized
		2|       2000,000000      task-clock       #    0,995 CPUs utilized
		2|2000.000000,,task-clock,2000000000,100.00
		2|          2,000.00 msec task-clock       #    0.995 CPUs utilized
	EOF
}

@test "perf's own clocks are in nanoseconds, and a 0 gives way to the time below the counts" {
	counts 5 faults 0 duration_time 500,000,000 user_time 2.000000000 'seconds time elapsed' >saved
	imports saved "" --formula wall=duration_time --formula user=user_time
	is wall 2 user 0.5
	counts 5 faults 0 duration_time >saved
	imports -125 saved "" --formula wall=duration_time
}

@test "the shares that a plain perf stat prints are the tree, with or without a model" {
	local model
	cat >saved <<-'EOF'
		 Performance counter stats for './app':

		     4,000,000,000      cycles                           #    4.000 GHz
		                        TopdownL1                 #     55.5 %  tma_backend_bound
		                                                  #      4.5 %  tma_bad_speculation
		                                                  #     10.0 %  tma_frontend_bound
		                                                  #     30.0 %  tma_retiring
		                        TopdownL2                 #     50.0 %  tma_memory_bound
		                                                  #      5.5 %  tma_core_bound           (80.00%)

		       1.001000000 seconds time elapsed
	EOF
	for model in "" sapphirerapids; do
		imports saved "$model"
		is backend_bound 55.5 bad_speculation 4.5 frontend_bound 10 retiring 30 memory_bound 50
		holds 'all(.nodes[]; .status == "estimated" and .coverage == 0.8)' \
			'any(.nodes[]; .name == "core_bound" and .parent == "backend_bound")'
		says "perf stat -M TopdownL1"
	done
	imports saved "" --formula n=cycles
	holds '.metrics[0].status == "exact"'
	run -125 perftally topdown --import saved --cpu-model sapphirerapids -M tma_backend_bound
	[[ $output == *"hides counts"* ]]
}

@test "printed shares keep their kind of core, in each layout" {
	local file
	cat >text <<-'EOF'
		         1,000      cpu_core/cycles/
		             TopdownL1 (cpu_core)                 #     60.0 %  tma_backend_bound
		                                                  #     40.0 %  tma_retiring             (75.00%)
		             TopdownL1 (cpu_atom)                 #     30.0 %  tma_backend_bound        (25.00%)
		                                                  #     70.0 %  tma_retiring             (25.00%)
	EOF
	cat >csv <<-'EOF'
		1000,,cpu_core/cycles/,400,100.00,,
		,300,75.00,,,,TopdownL1 (cpu_core)
		,,,,,60.0,%  tma_backend_bound
		,,,,,40.0,%  tma_retiring
		,100,25.00,,,,TopdownL1 (cpu_atom)
		,,,,,30.0,%  tma_backend_bound
		,100,25.00,,,70.0,%  tma_retiring
	EOF
	cat >json <<-'EOF'
		{"counter-value" : "1000.000000", "unit" : "", "event" : "cpu_core/cycles/", "pcnt-running" : 100.00}
		{"event-runtime" : 300, "pcnt-running" : 75.00, "metricgroup" : "TopdownL1 (cpu_core)"}
		{"metric-value" : "60.000000", "metric-unit" : "%  tma_backend_bound"}
		{"metric-value" : "40.000000", "metric-unit" : "%  tma_retiring"}
		{"event-runtime" : 100, "pcnt-running" : 25.00, "metricgroup" : "TopdownL1 (cpu_atom)"}
		{"metric-value" : "30.000000", "metric-unit" : "%  tma_backend_bound"}
		{"event-runtime" : 100, "pcnt-running" : 25.00, "metric-value" : "70.000000", "metric-unit" : "%  tma_retiring"}
	EOF
	for file in text csv json; do
		imports $file ""
		is backend_bound 60,30 retiring 40,70
		holds '[.nodes[] | [.pmu, .coverage]] | unique == [["cpu_atom", 0.25], ["cpu_core", 0.75]]'
		imports $file alderlake
		is backend_bound 60,30
	done
}

@test "a task's cycles that perf has scaled do not say how the kinds of core shared the work" {
	cat >saved <<-'EOF'
		 Performance counter stats for './app':
		         3,000      cpu_core/cycles/      (99.00%)
		         1,000      cpu_atom/cycles/      (1.00%)
		             TopdownL1 (cpu_core)                 #     100.0 %  tma_retiring
		             TopdownL1 (cpu_atom)                 #     100.0 %  tma_retiring
	EOF
	run -0 perftally topdown --import saved
	[[ $output == *cpu_atom* && $output != *"% of the cycles"* ]]
	sed -i "s|'./app'|'system wide'|" saved
	run -0 perftally topdown --import saved
	[[ $output == *"25.0% of the cycles"* ]]
}

@test "printed shares keep their interval and place, though perf titles only the first" {
	local file
	cat >text <<-'EOF'
		     1.000000000 S0        2              1,000      cycles
		     1.000000000 S0        2            TopdownL1     #     10.0 percent of slots  retiring
		     1.000000000 S1        2              1,000      cycles
		     1.000000000 S1        2                          #     20.0 percent of slots  retiring  (50.00%)
		     2.000000000 S0        2              1,000      cycles
		     2.000000000 S0        2                          #     30.0 percent of slots  retiring
	EOF
	cat >csv <<-'EOF'
		     1.000000000,S0,2,1000,,cycles,8,100.00,,
		     1.000000000,S0,2,,8,100.00,,,,TopdownL1
		     1.000000000,S0,2,,,,,,10.0,%  tma_retiring
		     1.000000000,S1,2,1000,,cycles,8,100.00,,
		     1.000000000,S1,2,,4,50.00,,,20.0,%  tma_retiring
		     2.000000000,S0,2,1000,,cycles,8,100.00,,
		     2.000000000,S0,2,,8,100.00,,,30.0,%  tma_retiring
	EOF
	for file in text csv; do
		imports $file ""
		is retiring 10,20,30
		holds '[.nodes[] | [.time, .place, .coverage]] == [[1, "S0", 1], [1, "S1", 0.5], [2, "S0", 1]]'
		imports $file "" --formula n=cycles
		holds 'all(.metrics[]; .status == "exact")'
	done
}

@test "the shares in the corpus's default output are read" {
	local folder=${PERFTALLY_CORPUS-}/perfstat/formats
	[[ -d $folder ]] || skip "PERFTALLY_CORPUS names no corpus"
	imports "$folder/spr-default.csv" ""
	is backend_bound 70.1 memory_bound 50.5
	imports "$folder/hybrid-default.csv" alderlake
	is frontend_bound 42
	imports "$folder/hybrid-default.jsonl" ""
	is retiring 14.576
}

@test "--topdown's shares are the tree, by their headings, in each layout and version" {
	local file
	cat >old-text <<-'EOF'
		#           time core            cpus             retiring      bad speculation       frontend bound        backend bound
		     1.000000000 S0-D0-C0           2                30,0%                 4,5%                10,0%                55,5%
	EOF
	cat >old-csv <<-'EOF'
		 time,core,cpus,retiring,bad speculation,frontend bound,backend bound,
		     1.000000000,S0-D0-C0,2,30.0,4.5,10.0,55.5,
	EOF
	cat >fractions <<-'EOF'
		#           time core            cpus       Frontend_Bound      Bad_Speculation        Backend_Bound             Retiring
		     1.000000000 S0-D0-C0           2                0.100                0.045                0.555                0.300
	EOF
	cat >unheaded <<-'EOF'
		#           time core            cpus
		     1.000000000 S0-D0-C0           2        3.100       30.0%                 4.5%                10.0%                55.5%
	EOF
	cat >arm <<-'EOF'
		#           time core               ctrs percent of slots  backend_bound percent of slots  retiring percent of slots  frontend_bound percent of slots  bad_speculation
		the program's own words, and then a number:
		12.5
		     1.000000000 S0-D0-C0              2                            55.5                      30.0                            10.0                              4.5
	EOF
	cat >old-json <<-'EOF'
		{"unit" : "%  tma_retiring"}{"unit" : "%  tma_backend_bound"}{"unit" : "%  tma_bad_speculation"}{"unit" : "%  tma_frontend_bound"}
		{"interval" : 1.000000000, "core" : "S0-D0-C0", "aggregate-number" : 2, {"metric-value" : "30.0"}{"metric-value" : "55.5"}{"metric-value" : "4.5"}{"metric-value" : "10.0"}
	EOF
	cat >json <<-'EOF'
		{"interval" : 1.000000000, "core" : "S0-D0-C0", "counters" : 2, "%  tma_backend_bound" : "55.5", "%  tma_retiring" : "30.0", "%  tma_frontend_bound" : "10.0", "%  tma_bad_speculation" : "4.5"}
	EOF
	for file in old-text old-csv fractions unheaded arm old-json json; do
		imports $file ""
		is backend_bound 55.5 bad_speculation 4.5 frontend_bound 10 retiring 30
		holds '[.nodes[] | [.time, .place, .status]] | unique == [[1, "S0-D0-C0", "estimated"]]'
	done
	imports unheaded icelakex
	says "printed no headings"
	is retiring 30
}

@test "--metric-only's other metrics keep their names and units, thread by thread and run by run" {
	cat >saved <<-'EOF'
		 Performance counter stats for process id '7':

		                                           IPC GB/s  memory_bandwidth_read     tma_info_core_ilp
		        a worker-7                        1.25                        12.5                  2.00
		            main-8                         nan                         0.0                  3.00

		       1.000000000 seconds time elapsed
	EOF
	imports saved ""
	is IPC 1.25 memory_bandwidth_read 12.5,0 tma_info_core_ilp 2,3
	holds '[.metrics[] | select(.name == "memory_bandwidth_read") | [.place, .unit, .status]] ==
		[["a worker-7", "GB/s", "estimated"], ["main-8", "GB/s", "estimated"]]'
	printf '%s\n' 'IPC;CPI;' '2.00;0.50;' 'IPC;CPI;' '4.00;0.25;' >appended
	imports appended ""
	is IPC 2,4 CPI 0.5,0.25
}

@test "a value that perf left out of a table gives no other the wrong heading" {
	local head='faults/sec  page_faults_per_second,%  branch_miss_rate,GHz  cycles_frequency,frontend_cycles_idle,'
	head+='%  tma_retiring,%  tma_backend_bound,%  tma_frontend_bound,%  tma_bad_speculation,'
	printf '%s\n' "$head" 7.0,1.5,3.2,30.0,55.5,10.0,4.5, >saved
	imports saved ""
	is page_faults_per_second 7 branch_miss_rate 1.5 cycles_frequency 3.2 frontend_cycles_idle "" retiring 30
	printf '%s\n' "$head" 7.0,3.2,0.04,30.0,55.5,10.0,4.5, >saved
	imports saved ""
	is page_faults_per_second 7 branch_miss_rate "" cycles_frequency "" retiring 30
	says "left out values"
	printf '%s\n' "$head" 7.0,1.5,3.2,0.04,30.0,55.5, >saved
	imports saved ""
	is page_faults_per_second 7 retiring "" backend_bound "" bad_speculation ""
	printf '%s\n%s\n%s' "$head" 7.0,1.5,3.2,0.04,30.0,55.5,10.0,4.5, 7.0,1.5,3.2,0.04,30.0,55.5,10.0,4 >saved
	imports -1 saved ""
	is bad_speculation 4.5
	says "lost its decimals"
	# Without headings, only their sum says that these are the shares.
	echo 30.0,4.5,10.0,50.5, >saved
	imports -125 saved ""
}

@test "a hybrid's table has a tree for each kind of core, unless a row could be of either" {
	local kind='%  tma_retiring,%  tma_backend_bound,%  tma_frontend_bound,%  tma_bad_speculation,'
	printf '%s\n' "$kind$kind" 30.0,55.5,10.0,4.5,60.0,20.0,15.0,5.0, >saved
	imports saved ""
	is retiring 30,60
	holds '[.nodes[].pmu] | unique == ["cpu_kind1", "cpu_kind2"]'
	printf '%s\n' "cpu,$kind$kind" CPU0,30.0,55.5,10.0,4.5, >saved
	run -125 perftally topdown --import saved
	[[ $output == *"cannot be matched with the headings"* ]]
}

@test "a model can be given by its name, and is asked for only by formulas that need it" {
	counts 1,000 cycles 900 de_no_dispatch_per_slot.no_ops_from_frontend >saved
	imports saved amdzen4
	is frontend_bound 15
	imports saved AMDzen5
	is frontend_bound 11.25
	imports saved "" --formula n=cycles
	is n 1000
	run -125 perftally topdown --import saved -M frontend_bound
	[[ $output == *"add --cpu-model ID"* ]]
	run -125 perftally topdown --import saved --cpu-model neoverse-n2-v2
	[[ $output == *"several processors"*410fd490* ]]
	run -125 perftally topdown --import saved --cpu-model pentium
	[[ $output == *"no identifier of a CPU"* ]]
	[[ $(perftally topdown --list --cpu-model cascadelakex) == "$(perftally topdown --list --cpu-model GenuineIntel-6-55-7)" ]]

	counts 100 topdown-retiring 200 topdown-bad-spec 300 topdown-fe-bound 400 topdown-be-bound >saved
	imports saved ""
	is retiring 10
	says "--cpu-model selects the vendor's"
}

@test "an unknown CPU gets our own tree from the kernel's events" {
	counts 100 topdown-retiring 200 topdown-bad-spec 300 topdown-fe-bound 400 topdown-be-bound >saved
	imports saved GenuineIntel-99-1
	is retiring 10 backend_bound 40
	says "the catalog has nothing for"
}

@test "a pipe and UTF-16 give the same, and damage gives the report and status 1" {
	counts 1,000 cycles 900 de_no_dispatch_per_slot.no_ops_from_frontend 3,000 ex_ret_ops >saved
	sed 's/$/\r/' saved | iconv -t UTF-16 >wide
	imports wide $zen4
	is frontend_bound 15 retiring 50
	imports - $zen4 < <(head -c -1 saved)
	is frontend_bound 15 retiring 50
	imports -1 - $zen4 < <(sed s/3,000/3,00/ saved)
	is frontend_bound 15 retiring ''
	says "line 3 of standard input is left out"
	imports -1 - $zen4 < <(head -c -3 saved)
	says "line 3 of standard input seems cut short"
}

@test "the installed perf's output gives its own counts, in each layout and locale" {
	needs_counting
	local locale layout raw faults cpu wall
	for locale in de_DE fr_FR en_IN de_CH; do
		# Only the numbers, which is quick; it fails for the lack of the rest.
		printf 'LC_NUMERIC\ncopy "%s"\nEND LC_NUMERIC\n' $locale >numeric
		localedef -c -i ./numeric -f ISO-8859-1 "$PWD/$locale" 2>/dev/null || true
	done
	[[ -e de_CH/LC_NUMERIC ]] || skip "cannot build locales"
	for locale in C de_DE fr_FR en_IN de_CH; do
		for layout in "" "-x," -j; do
			# shellcheck disable=SC2086
			LC_ALL='' LC_NUMERIC=$locale LOCPATH=$PWD perf stat -v $layout -e task-clock,faults:u,duration_time -o saved touch-pages 1500 2>/dev/null
			imports saved $zen4 --formula 'n=faults' --formula 'cpu=task\-clock*1e9' --formula 'wall=duration_time*1e9'
			# -v adds the counts as the kernel gave them.
			raw=$(awk '/^(task-clock|faults:u|duration_time): / { count[$1] = $2 }
				END { print count["faults:u:"], count["task-clock:"], count["duration_time:"] }' saved)
			read -r faults cpu wall <<<"$raw"
			holds ".metrics[0].value == $faults" "(.metrics[1].value - $cpu | fabs) <= 5001" \
				"(.metrics[2].value - $wall | fabs) < 1"
			[[ $locale$layout != de_DE ]] || grep -Eq '^ +1\.[0-9]{3} +faults' saved
		done
	done
}

@test "our own JSON and CSV come back with their statuses, and JSON needs no model" {
	local faults
	perftally stat --format json -e faults -o saved touch-pages 100
	faults=$(jq '.counts[0].value' saved)
	imports saved "" --formula n=faults
	is n "$faults"
	jq '.counts[0] += {status: "estimated", coverage: 0.5, value: 100, low: 90, high: 120, cause: "it took turns"}' saved >changed
	imports changed "" --formula 'n=2*faults'
	holds '.metrics[0] | [.status, .value, .low, .high, .coverage] == ["estimated", 200, 180, 240, 0.5]'
	says "it took turns"

	perftally stat --format json -e faults -I 10 -o saved sleep 0.03
	imports saved "" --formula n=faults
	is n "$(jq -sj '[.[].counts[0].value] | join(",")' saved)"
	perftally stat --format csv -e faults -I 10 -o saved sleep 0.03
	imports saved $zen4 --formula n=faults
	is n "$(awk -F, '$2 == "faults" { print $3 }' saved | paste -sd,)"
}

@test "a log's CSV is written as it goes, and other formats have a limit" {
	awk 'BEGIN { for (i = 1; i <= 41000; i++) printf "%d.000000000,%d,,cycles,8,100.00,,\n", i, i }' >saved
	run -125 perftally topdown --import saved --cpu-model $zen4
	[[ $output == *"205000 values"*"--format csv"* ]]
	perftally topdown --import saved --cpu-model $zen4 --formula 'hz=cycles/duration_time' --format csv -o report
	[[ $(wc -l <report) == 41001 && $(tail -n 1 report) == 41000,*,hz,,41000,* ]]
}

@test "a pipe is kept in TMPDIR, without a name" {
	mkdir scratch
	TMPDIR=$PWD/scratch imports - "" --metric 'twice=2 * cycles' < <(counts 21 cycles)
	is twice 42
	[[ $(ls -A scratch) == "" ]]
	run -125 env TMPDIR="$PWD/missing" perftally topdown --import - < <(counts 21 cycles)
	[[ $output == *"cannot make a temporary copy of standard input: No such file"* ]]
}
