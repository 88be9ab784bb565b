# shellcheck shell=bash disable=SC2154
section "Planning" "The planner alone, on mixes of counter masks, fixed counters, extra registers," \
	"pairs, ties and conflicts. The goal is 1,000 events in under 50 ms."

sim=$BUILD/tests/sim
printf '\n| Mix | Events | Time | Passes | Lower bound |\n|---|--:|--:|--:|--:|\n'
for count in 1000 10000; do
	"$sim/packing-bench" "$count" | awk -F '\t' -v count="$count" '{
		printf "| %s | %d | %.2f ms | %d | %d |\n", $1, count, $2 / 1e6, $3, $4
	}'
done

section "Planning, with the kernel's confirmation" "\`stat --plan\` on the simulated Ice Lake server," \
	"with the watchdog on. Half of the events fit only four counters, which has to be learnt." \
	"The simulator opens an event faster than a kernel does, so the opens are given too."

export PERFTALLY_SIM_MACHINE=$scratch/icelake PERFTALLY_SIM="watchdog; log file=$scratch/calls"
"$sim/sim-machine" icelake "$PERFTALLY_SIM_MACHINE"
for count in 1000 10000; do
	events=$(awk -v count="$count" 'BEGIN {
		for (i = 1; i <= count; i++) printf "%sr%x%s", (i > 1 ? "," : ""), i, (i > count / 2 ? "9c" : "d1")
	}')
	"$sim/perftally-sim" stat --plan -e "$events" >/dev/null
	entrant "$count events, $(awk '$1 == "open" { print $2 }' "$scratch/calls") opens" \
		"$sim/perftally-sim" stat --plan -e "$events"
done
race 10
table
