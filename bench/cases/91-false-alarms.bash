# shellcheck shell=bash disable=SC2154
trials=${BENCH_ROUNDS:-100} runs=30
section "False alarms" \
	"\`gzip\` of 100 kB against itself, $trials times, with $runs runs a side. An alarm is" \
	"\`better\` or \`worse\`; for hyperfine, which runs one side after the other, it is a t-test" \
	"at 95% on its times."

seq 20000 >"$scratch/numbers"
same=("gzip -c $scratch/numbers" "gzip -c $scratch/numbers")

# Prints whether the wall time raised an alarm, and whether any metric did.
ours() {
	"$perftally" bench --format json "$@" "${same[@]}" | jq -r '
		[.comparisons[] | select(.verdict | IN("better", "worse")).metric] |
		[any(. == "wall-time"), any] | @tsv'
}

# 2.002 is Student's 97.5th percentile at 58 degrees of freedom.
theirs() {
	hyperfine -N --style none -w 1 -r "$runs" --export-json "$scratch/export" "${same[@]}" 2>/dev/null
	jq --argjson runs "$runs" '.results | (.[0].mean - .[1].mean | fabs) >
		2.002 * (map(.stddev * .stddev) | add / $runs | sqrt)' "$scratch/export"
}

for ((trial = 0; trial < trials; trial++)); do
	ours -r "$runs" >>"$scratch/fixed"
	ours -M "$runs" >>"$scratch/early"
	theirs >>"$scratch/hyperfine"
done

# row LABEL FILE
row() {
	awk -v label="$1" '{ wall += $1 == "true"; any += $2 == "true" } END {
		printf "| %s | %d of %d | %s |\n", label, wall, NR, (NF > 1 ? any " of " NR : "")
	}' "$scratch/$2"
}

printf '\n| Command | Alarms in wall time | In any metric |\n|---|--:|--:|\n'
row "perftally bench -r $runs" fixed
row "perftally bench -M $runs, stopping early" early
row "hyperfine and a t-test" hyperfine
