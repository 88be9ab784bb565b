# shellcheck shell=bash disable=SC2154
section "Merging ranks" "\`merge\` of a folder with one report of a plain \`stat\` for each rank, 64 ranks" \
	"a host, beside \`cat\`, which only reads the files, and \`jq\`, which adds up one event."

SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 SLURM_JOB_ID=1 \
	"$perftally" stat -o "$scratch/model/" true 2>/dev/null

# job RANKS: copies of that report, each with values of its own.
job() {
	mkdir "$scratch/$1"
	awk -v ranks="$1" -v folder="$scratch/$1" '
		{ text = text $0 "\n" }
		END {
			sub(/"ranks": 2/, "\"ranks\": " ranks, text)
			count = split(text, pieces, /"(rank|host|value)": [^,n][^,]*/)
			for (rank = 0; rank < ranks; rank++) {
				file = folder "/rank-" rank ".json"
				printf "%s\"rank\": %d%s\"host\": \"node%d\"%s", pieces[1], rank, pieces[2],
					rank / 64, pieces[3] >file
				for (i = 4; i <= count; i++)
					printf "\"value\": %d%s", 1e9 * (1 + rand()), pieces[i] >file
				close(file)
			}
		}' "$scratch/model/rank-0.json"
	[[ $("$perftally" merge --format json "$scratch/$1" | jq .ranks) == "$1" ]] ||
		die "merge does not find $1 ranks"
}

# With BENCH_LARGE=1 also 100,000, whose files take longer to make than all the rest.
for ranks in 10000 1000 ${BENCH_LARGE:+100000}; do
	job "$ranks"
	entrant "perftally merge, $ranks ranks" "$perftally" merge "$scratch/$ranks"
done
entrant "perftally merge --format html, 10000 ranks" "$perftally" merge --format html "$scratch/10000"
entrant "cat, 10000 ranks" find "$scratch/10000" -type f -exec cat {} +
entrant "jq, 10000 ranks" find "$scratch/10000" -type f -exec \
	jq -n '[inputs.counts[0].value] | add' {} +
race 3
table
