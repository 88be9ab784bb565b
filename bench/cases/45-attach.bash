# shellcheck shell=bash disable=SC2154
section "Attaching to many threads" \
	"\`stat -e $software_events -p PID /bin/true\`, on a process with sleeping threads." \
	"perftally opens and closes the events on up to four CPUs."
[[ $(ulimit -Hn) == unlimited ]] || (($(ulimit -Hn) > 16100)) || skip "it takes 16,100 descriptors"

crowd=()
trap 'kill "${crowd[@]}"' EXIT
for threads in 2000 400 4000; do
	read -r pid < <("$BUILD/tests/workloads/threads" "idle=$((threads - 1))" ready wait)
	crowd+=("$pid")
	entrant "perftally stat, $threads threads" "$perftally" stat -e "$software_events" -p "$pid" /bin/true
	entrant "perf stat, $threads threads" perf stat -e "$software_events" -p "$pid" /bin/true
done
race 30
table

printf '\n| perftally, for each further thread | Time | Memory |\n|---|--:|--:|\n'
awk -F '\t' '{ time[NR] = $2; memory[NR] = $5 }
	function step(label, from, to, threads) {
		printf "| %s | %.1f µs | %.0f bytes |\n", label, (time[to] - time[from]) / threads / 1e3,
			(memory[to] - memory[from]) * 1024 / threads
	}
	END { step("from 400 to 2000", 3, 1, 1600); step("from 2000 to 4000", 1, 5, 2000) }' \
	"$scratch/results"
