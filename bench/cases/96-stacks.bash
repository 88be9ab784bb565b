# shellcheck shell=bash disable=SC2154
section "Whole stacks" \
	"\`perftally record -g\` beside \`perf record --call-graph dwarf\`, each at its default rate and both" \
	"at 997 Hz, and then each one's report with callers. Each cell has perftally's figure first. The" \
	"program's time is its own CPU time. What is added is the CPU time of the recorder, the program and" \
	"the report, less that of the program alone. perf's stacks count as whole where perftally's reader" \
	"finds them so."

# perf keeps its cache in the home. The system's programs come before any that a user has built.
export HOME=$scratch PATH=/usr/bin:$PATH
rounds=${BENCH_ROUNDS:-7}
seq 400000 | rev >"$scratch/numbers"
cat >"$scratch/work.py" <<-END
	import asyncio, json, unittest
	for i in range(150000): json.loads(json.dumps({"a": [i] * 20}))
END
cat >"$scratch/work.js" <<-END
	const rows = [];
	for (let i = 0; i < 6e5; i++) rows.push(JSON.stringify({ i: i * 7919 % 100003 }).replace(/i/, "x"));
	rows.sort((a, b) => a < b ? 1 : -1);
END
cat >"$scratch/work.sql" <<-END
	with recursive c(x) as (select 1 union all select x + 1 from c where x < 1500000)
	select count(distinct x * 7 % 100003) from c;
END
programs=(
	"gcc -O2 -g -S -o /dev/null -D_GNU_SOURCE -I$source_root/src -I$source_root/include $source_root/src/binary/unwind/walk.c"
	"python3 $scratch/work.py"
	"sqlite3 -init $scratch/work.sql :memory: .quit"
	"xz -T1 -k -c $scratch/numbers"
	"node $scratch/work.js"
)

# note_time NAME COMMAND...: adds its CPU time to the file NAME.
note_time() {
	local TIMEFORMAT='%3U %3S'
	{ time "${@:2}" &>/dev/null </dev/null; } 2>&1 | awk '{ print $1 + $2 }' >>"$scratch/$1"
}

# inside NAME: prints a script that runs its arguments, and notes their time in the file NAME.
inside() {
	echo "TIMEFORMAT='%3U + %3S'; { time \"\$@\" &>/dev/null; } 2>>$scratch/$1"
}

middle() {
	awk '{ print $1 + $3 }' "$scratch/$1" | median
}

# try NAME OPTION...: one round of each recorder and its report, on the program in $words.
try() {
	note_time "$1.ours.all" "$perftally" record -N "${@:2}" -g -o "$scratch/$1.ours.data" \
		bash -c "$(inside "$1.ours.own")" - "${words[@]}"
	note_time "$1.perf.all" perf record -N "${@:2}" --call-graph dwarf -o "$scratch/$1.perf.data" \
		bash -c "$(inside "$1.perf.own")" - "${words[@]}"
	note_time "$1.ours.report" "$perftally" report -g -i "$scratch/$1.ours.data"
	note_time "$1.perf.report" perf report --stdio --no-inline -i "$scratch/$1.perf.data"
}

# figures NAME: the percentage of whole stacks, the file's size, and the three times.
figures() {
	"$perftally" report --format json -i "$scratch/$1.data" 2>/dev/null |
		jq '.events[0] | 100 - 100 * .broken_stacks / .stacks'
	stat -c %s "$scratch/$1.data"
	middle "$1.own"
	middle "$1.all"
	middle "$1.report"
}

printf '\nMedians of %d rounds.\n' "$rounds"
printf '\n| Program | Rate | Whole | File | Program slower by | Added CPU time |\n|---|---|--:|--:|--:|--:|\n'
for program in "${programs[@]}"; do
	read -ra words <<<"$program"
	type -P "${words[0]}" >/dev/null || continue
	rm -f "$scratch"/{alone,default,997}.*
	for ((round = 0; round < rounds; round++)); do
		note_time alone.all bash -c "$(inside alone.own)" - "${words[@]}"
		try default
		try 997 -F 997
	done
	for rate in default 997; do
		{ figures $rate.ours && figures $rate.perf; } | xargs |
			awk -v label="${words[0]} | ${rate/997/997 Hz}" -v own="$(middle alone.own)" -v all="$(middle alone.all)" '{
				printf "| %s | %.1f%%, %.1f%% | %.2f, %.1f MB (%.0fx) | %.1f%%, %.1f%% | %.0f, %.0f ms |\n",
					label, $1, $6, $2 / 1e6, $7 / 1e6, $7 / $2, 100 * ($3 / own - 1), 100 * ($8 / own - 1),
					1e3 * ($4 + $5 - all), 1e3 * ($9 + $10 - all)
			}'
	done
done

printf '\nWith the default rate, and node and xz on each of the %d CPUs:\n' "$(nproc)"
printf '\n| Ring of each CPU | Samples | Lost |\n|---|--:|--:|\n'
for ring in "" "-m $((512 * 1024 / $(getconf PAGESIZE)))"; do
	# shellcheck disable=SC2086,SC2016
	"$perftally" record -N -g $ring --format json --summary "$scratch/summary" -o "$scratch/ours.data" \
		bash -c 'for _ in $(seq "$(nproc)"); do $0 & $1 & done &>/dev/null; wait' "${programs[@]:3:2}"
	jq -r --arg ring "${ring:+512 KiB, the least that a user gets}" \
		'"| \(if $ring == "" then "As chosen" else $ring end) | \(.samples) | \(.lost) |"' "$scratch/summary"
done
