# shellcheck shell=bash disable=SC2016,SC2034,SC2154
section "Every command, in every format" \
	"CPU time, user and system, with that of the command measured, at a usual size and at ten times that." \
	"A row has its slowest format at the larger size, and the quicker of two runs. Growth of up to" \
	"10x is linear. Rows marked * run on the simulated Ice Lake server."

needs_catalog
cd "$scratch" || exit
export HOME=$scratch XDG_DATA_HOME=$scratch/data PERFTALLY_SIM_MACHINE=$scratch/icelake
"$BUILD/tests/sim/sim-machine" icelake "$PERFTALLY_SIM_MACHINE"
ln -s "$BUILD/tests/sim/perftally-sim" sim
ln -s "$perftally" "$BUILD"/tests/{library/mark-regions,workloads/threads} "$BUILD/bench/reads" .
PATH=$scratch:$PATH
all="text json csv markdown html"

# cost N F COMMAND: prints milliseconds, megabytes and F. COMMAND is evaluated, with $N and $F.
cost() {
	local N=$1 F=$2
	eval "perftally stat -x, -o cost -e user-time,system-time,peak-memory -- $3" >/dev/null 2>log ||
		die "$3 fails with N=$1 and F=$2: $(tail -n 5 log)"
	awk -F, -v format="$F" '/-time/ { time += $1 } /peak-memory/ { print time / 1e6, $1 / 1e6, format }' cost
}

# row LABEL SIZE UNIT FORMATS COMMAND: a SIZE of 0 is for a command whose input does not grow.
# BENCH_ROWS is a pattern of the labels to run.
row() {
	[[ $1 =~ ${BENCH_ROWS:-.} ]] || return 0
	local format time memory usual large=$((10 * $2))
	for format in $4; do
		cost $large "$format" "$5"
	done >costs
	read -r _ _ format < <(sort -gr costs)
	cost $large "$format" "$5" >>costs
	read -r time memory _ < <(grep -e " $format$" costs | sort -g)
	if (($2)); then
		for _ in 1 2; do
			cost "$2" "$format" "$5"
		done >costs
		read -r usual _ < <(sort -g costs)
		printf '| %s | %s | %s | %.1f ms | %.1f ms | %.1fx | %.0f MB |\n' "$1" "$2 $3" "$format" \
			"$usual" "$time" "$(jq -n "$time / $usual")" "$memory"
	else
		printf '| %s | | %s | %.1f ms | | | %.0f MB |\n' "$1" "$format" "$time" "$memory"
	fi
}

# repeated N FORMAT: FORMAT for each number up to N, between commas.
repeated() {
	# shellcheck disable=SC2046,SC2059
	printf "$2\n" $(seq "$1") | paste -sd,
}

# stacks FUNCTIONS SEED: five stacks for each function, in FUNCTIONS / 10 threads.
stacks() {
	awk -v n="$1" -v seed="$2" 'BEGIN {
		srand(seed)
		for (i = 0; i < 5 * n; i++) {
			stack = "\"main\""
			for (f = i < n ? i + 1 : 1 + int(n * rand()); f > 0; f = int(f * rand() * 0.7))
				stack = "\"main\",\"space::function_" f "\"" substr(stack, 7)
			printf "%s{\"stack\": [%s], \"count\": %d, \"tid\": %d, \"cpu\": %d}\n", i ? "," : "[",
				stack, 1 + 8 * rand(), 100 + i % (n / 10), i % 64
		}
		print "]"
	}'
}

# code FUNCTIONS: a sample every 64 bytes in so many of perftally's own functions.
code() {
	nm -St d "$perftally" | awk -v n="$1" -v file="$perftally" '$3 ~ /^[tT]$/ && $2 < 2000 && n-- > 0 {
		for (at = 0; at < $2 + 0; at += 64)
			printf "{\"binary\": \"%s\", \"stack\": [%d], \"count\": %d}\n", file, $1 + at, 1 + 20 * rand()
	}' | jq -s .
}

forge=$source_root/tests/cli/forge
for n in 1000 10000; do
	for seed in 1 2; do
		mkdir "$n-$seed"
		stacks $n $seed | (cd "$n-$seed" && "$forge-recording" perf.data)
		"$forge-profile" "$n-$seed"
		saved=(perftally report --symfs "$n-$seed/root" "$n-$seed/perf.data")
		"${saved[@]}" --format json -o "$n-$seed/functions.json"
		"${saved[@]}" --format folded -o "$n-$seed/stacks.folded"
	done
	code $((n / 10)) | "$forge-recording" "code-$((n / 10))"
	seq -f 'add $%g,%%rax' $n >"$n.txt"
	seq $((n / 10)) | sed 's|.*|m& = & * faults / cs|' >"formulas-$((n / 10))"
	seq $n | jq -s 'map({EventName: "MADE.UP_\(.)", EventCode: "0x\(. % 100)", UMask: "0x\(. / 100 | floor % 100)",
		BriefDescription: "Event \(.)"})' >"events-$n.json"
done 2>log || die "$(<log)"

printf '\n| Command | Usual size | Format | Time | At ten times | Growth | Peak memory |\n'
printf '|---|--:|---|--:|--:|--:|--:|\n'
row "stat -e" 100 events "$all" 'perftally stat --format $F -e $(repeated $N software/config=2,name=e%d/) true'
row "stat --passes *" 100 events "$all" 'sim stat --passes --format $F -e $(repeated $N r%xd1) work time=1ms'
row "stat --plan *" 200 events "$all" 'sim stat --plan --format $F -e $(repeated $N r%xd1)'
row "stat -A" 100 events "$all" 'perftally stat -aA --format $F -e $(repeated $N software/config=2,name=e%d/) true'
row "stat -I *" 200 intervals "text json csv" 'sim stat -aA -I 10 --format $F work time=${N}0ms'
row "stat -r --table" 30 runs "$all" 'perftally stat -r $N --table --format $F true'
row "stat --per-thread" 100 threads "$all" 'perftally stat --per-thread --format $F threads storm=$N'
row "stat --formulas" 100 metrics "$all" 'perftally stat --formulas formulas-$N --format $F true'
row "stat --regions" 400 names "$all" 'perftally stat --regions --format $F mark-regions names=$N'
row "simpleperf stat" 100 threads "--verbose --csv" 'perftally simpleperf stat --per-thread -e cs,faults $F threads storm=$N'
row "topdown -l6 *" 0 "" "$all" 'sim topdown -l6 --all --format $F work time=1s'
row "topdown --drill *" 0 "" "$all" 'sim topdown --drill --format $F work time=100ms,bound=latency'
row "topdown -l2 -I *" 50 intervals "text json csv" 'sim topdown -l2 -aA -I 10 --format $F work time=${N}0ms'
row "bench -r" 30 rounds "$all" 'perftally bench -r $N --format $F true "true 2"'
row "bench -P" 10 commands "$all" 'perftally bench -r 5 -P n 1 $N --format $F "true {n}"'
row "record" 100 threads "$all" 'perftally record -Ng --format $F threads storm=$N'
recording='--symfs $N-1/root $N-1/perf.data --format $F'
row "report" 1000 functions "$all folded speedscope" "perftally report --top 0 $recording"
row "report -g" 1000 functions "$all" "perftally report -g $recording"
row "report --callees" 1000 functions "$all" "perftally report --callees main $recording"
row "report -s cpu,function" 1000 functions "$all" "perftally report -s cpu,function $recording"
row "report -s line --inline" 100 functions "$all" 'perftally report -s line --inline --format $F code-$N'
row "annotate -n 0" 100 functions "$all" 'perftally annotate -n 0 --format $F -i code-$N'
row "loops -n 0" 100 functions "$all" 'perftally loops -n 0 --format $F code-$N'
row "diff" 1000 functions "$all" 'perftally diff -n 0 --symfs $N-1/root --format $F $N-[12]/perf.data'
row "diff --by line" 100 functions "$all" 'perftally diff --by line --format $F code-$N code-$N'
row "diff --by loop" 100 functions "$all" 'perftally diff --by loop --format $F code-$N code-$N'
row "profile --report" 1000 functions "$all" 'perftally profile --report --format $F $N-1'
row "profile --compare" 1000 functions "$all" 'perftally profile --compare --format $F $N-[12]'
row "kernel" 1000 lines "basicblock" 'perftally kernel $F -n 10 -i $N.txt'
row "kernel, jumps" 10000 blocks "jumpy-seq jumpy-random" 'perftally kernel $F -n $N -i NOP JMP'
row "list -av *" 0 "" "$all" 'sim list -av --format $F'
row "completion of events *" 0 "" "-e -M" 'sim --complete stat $F ""'
for command in "catalog show" "catalog list" counters doctor "tune status"; do
	row "$command *" 0 "" "$all" "sim $command --format \$F"
done
for command in holders doctor "kernel list"; do
	row "$command" 0 "" "$all" "perftally $command --format \$F"
done
row "catalog import" 1000 events text 'perftally catalog import --cpu-model GenuineIntel-6-6A events-$N.json'
regions='env PERFTALLY_REGIONS=1 PERFTALLY_REGIONS_FORMAT=$F'
row "library: regions" 400 names "$all" "$regions"' mark-regions names=$N'
row "library: regions of threads" 6 threads "$all" "$regions"' PERFTALLY_REGIONS_PER_THREAD=1 mark-regions threads=$N names=100'
row "library: open and close" 100 times - 'reads open $N cs,faults'
