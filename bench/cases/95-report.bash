# shellcheck shell=bash disable=SC2034,SC2154
section "Reporting on a recording" "perf records clang as it compiles perftally, with stacks, and" \
	"both report on that file. The large file is recorded in the same way for ten times as long."

seconds=${BENCH_RECORD_SECONDS:-16}

# record_clang FILE SECONDS
record_clang() {
	# shellcheck disable=SC2016
	perf record -q -N -e cpu-clock -F 20000 -g -o "$1" -- bash -c '
		compile() {
			while true; do
				for file in "$1"/src/*/*/*.c; do
					((SECONDS < $3)) || return 0
					clang -O2 -g -D_GNU_SOURCE -I"$1" -I"$1/src" -I"$1/include" -I"$2/src" \
						-c "$file" -o /dev/null
				done
			done
		}
		compile "$@" & compile "$@"; wait' - "$source_root" "$BUILD" "$2" &>"$1.log" || skip "perf cannot record here"
	printf '\nThe %s file has %d samples in %d MB.\n' "$(basename "$1")" \
		"$("$perftally" report --flat --format json "$1" 2>/dev/null | jq .samples)" \
		$(($(stat -c %s "$1") / 1000000))
}

# Prints the largest difference in points between our shares and perf's, by name. perf names a
# sample outside any symbol by its address, and we by its function's.
largest_difference() {
	{
		perf report -i "$1" --stdio --no-children -g none -F period,sym -t $'\t' 2>/dev/null |
			sed -n 's/^ *\([0-9][0-9]*\) *\t\[.\] \(.*[^ ]\) *$/perf\t\1\t\2/p'
		"$perftally" report --flat --format json "$1" 2>/dev/null |
			jq -r '.functions[] | "ours\t\(.period)\t\(.name)"'
	} | awk -F '\t' '
		{ name = $3 ~ /^(0x|0000|\[unknown)/ ? "" : $3; names[name]; sum[$1, name] += $2; all[$1] += $2 }
		END {
			for (name in names) {
				apart = sum["perf", name] / all["perf"] - sum["ours", name] / all["ours"]
				if (apart * apart >= most * most) { most = apart; where = name }
			}
			printf "%.4f point, for `%s`", 100 * sqrt(most * most), where ? where : "code without names"
		}'
}

small=$scratch/small large=$scratch/large
record_clang "$small" "$seconds"
printf '\nThe shares differ from perf'\''s by at most %s.\n' "$(largest_difference "$small")"

entrant "perftally report --flat" "$perftally" report --flat -i "$small"
entrant "perf report --no-children -g none" perf report --stdio --no-children -g none -i "$small"
race 5
table

# perf's call graphs can take more memory than the machine has.
room=$(awk '/^MemAvailable/ { printf "%d", $2 * 0.8 }' /proc/meminfo)
entrants=()
entrant "perftally report -g" "$perftally" report -g -i "$small"
if (ulimit -v "$room" && timeout 300 perf report --stdio -i "$small") &>/dev/null; then
	entrant "perf report" perf report --stdio -i "$small"
else
	printf '\nperf report did not give call graphs in 300 s and %d MB.\n' $((room / 1000))
fi
race 1
table

record_clang "$large" $((10 * seconds))
entrants=()
for view in --flat -g; do
	entrant "perftally report $view" "$perftally" report "$view" -i "$small"
	entrant "the same, on the large file" "$perftally" report "$view" -i "$large"
done
race 3
table
