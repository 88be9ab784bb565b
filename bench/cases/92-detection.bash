# shellcheck shell=bash disable=SC2154
rounds=${BENCH_ROUNDS:-2000}
section "Finding a 5% slowdown" \
	"The rounds that it takes to call a loop with 5% more turns \`worse\` 9 times in 10, on" \
	"stretches of one live series of $rounds rounds. The neighbour keeps every CPU busy" \
	"for about 20 ms in each 100."

spin=$BUILD/tests/workloads/spin turns=20000000

# row LABEL
row() {
	"$perftally" bench -r "$rounds" --save "$scratch/series" \
		"$spin $turns" "$spin $((turns * 105 / 100))" >/dev/null
	jq -r '.runs | group_by(.round)[] | map(.["wall-time"]) | @tsv' "$scratch/series" |
		"$BUILD/bench/detect" |
		awk -v label="$1" -v change="$(jq '.comparisons[0].change' "$scratch/series")" '
			function shown(n) { return !n ? "too many" : $1 ? sprintf("%d (%.2fx)", n, n / $1) : n }
			{ printf "| %s | %+.1f%% | %s | %s | %s |\n", label, change, shown($1), shown($2), shown($3) }'
}

printf '\n| Machine | Change | Paired t-test | bench -r | bench stopping early, mean |\n'
printf '|---|--:|--:|--:|--:|\n'
row "as it is"

# Each neighbour ends when its file goes, which is with the scratch folder at the latest.
touch "$scratch/busy"
for _ in $(seq "$(nproc)"); do
	while [[ -e $scratch/busy ]]; do
		timeout 0.02 "$spin" 100000000000 || sleep 0.08
	done &
done
row "with a neighbour"
rm "$scratch/busy"
wait
