# shellcheck shell=bash disable=SC2154
section "Whole stacks" \
	"\`perftally record -g\` beside \`perf record --call-graph dwarf\`, both at 997 Hz, and then each" \
	"one's report with callers. The program's time is its own CPU time. What is added is the CPU time" \
	"of the recorder, the program and the report, less that of the program alone. perf's stacks count" \
	"as whole where perftally's reader finds them so."

export HOME=$scratch XDG_CACHE_HOME=$scratch/cache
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

printf '\nMedians of %d rounds.\n' "$rounds"
printf '\n| Program | Recorder | Whole | File | Program slower by | Added CPU time |\n|---|---|--:|--:|--:|--:|\n'
for program in "${programs[@]}"; do
	read -ra words <<<"$program"
	type -P "${words[0]}" >/dev/null || continue
	rm -f "$scratch"/{alone,ours,perf}.*
	for ((round = 0; round < rounds; round++)); do
		note_time alone.all bash -c "$(inside alone.own)" - "${words[@]}"
		note_time ours.all "$perftally" record -N -F 997 -g -o "$scratch/ours.data" \
			bash -c "$(inside ours.own)" - "${words[@]}"
		note_time perf.all perf record -N -F 997 --call-graph dwarf -o "$scratch/perf.data" \
			bash -c "$(inside perf.own)" - "${words[@]}"
		note_time ours.report "$perftally" report -g -i "$scratch/ours.data"
		note_time perf.report perf report --stdio --no-inline -i "$scratch/perf.data"
	done
	for name in ours perf; do
		"$perftally" report --format json -i "$scratch/$name.data" 2>/dev/null | jq -r \
			--argjson bytes "$(stat -c %s "$scratch/$name.data")" \
			'.events[0] | [100 - 100 * .broken_stacks / .stacks, $bytes] | @tsv' |
			awk -v program="${words[0]}" -v name="${name/ours/perftally}" \
				-v own="$(middle $name.own)" -v alone="$(middle alone.own)" \
				-v all="$(middle $name.all)" -v base="$(middle alone.all)" -v report="$(middle $name.report)" '{
				printf "| %s | %s | %.1f%% | %.2f MB | %.1f%% | %.0f ms |\n", program, name, $1, $2 / 1e6,
					100 * (own / alone - 1), 1e3 * (all - base + report)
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
