# shellcheck shell=bash disable=SC2154
section "Importing a log" "\`topdown --import\` on 20 MB of \`perf stat -I -A -x,\` from 16 CPUs, beside" \
	"the time that awk takes just to add up one column. perf cannot read its own output."

awk 'BEGIN {
	count = split("slots topdown-retiring topdown-bad-spec topdown-fe-bound topdown-be-bound", events)
	for (time = 1; time <= 3750; time++)
		for (event = 1; event <= count; event++)
			for (cpu = 0; cpu < 16; cpu++)
				printf "%16.9f,CPU%d,%d,,%s,1000123456,100.00,,\n", time, cpu,
					event == 1 ? 1e9 : 25e7, events[event]
}' >"$scratch/log.csv"

entrant "perftally topdown --import" "$perftally" topdown --import "$scratch/log.csv" \
	--cpu-model GenuineIntel-6-6A -l1 --format csv
# shellcheck disable=SC2016
entrant awk awk -F, '{ sum += $3 } END { print sum }' "$scratch/log.csv"
race 3
table
