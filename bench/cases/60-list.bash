# shellcheck shell=bash disable=SC2034,SC2154
section "Listing events" "\`list\`, with no pattern."

entrant "perftally list" "$perftally" list
entrant "perf list" perf list
race 50
table

section "Listing a server's events" "The same on the simulated Ice Lake server, which has thousands of" \
	"vendor events and no tracepoints. perftally runs over the simulator, whose start is in its time;" \
	"perf is given the simulator's sysfs and CPU identifier."

needs_catalog
export PERFTALLY_SIM_MACHINE=$scratch/icelake
"$BUILD/tests/sim/sim-machine" icelake "$PERFTALLY_SIM_MACHINE"
export SYSFS_PATH=$PERFTALLY_SIM_MACHINE/sys PERF_CPUID=GenuineIntel-6-6A-2
entrants=()
entrant "perftally list, $("$BUILD/tests/sim/perftally-sim" list | grep -c ' vendor ') vendor events" \
	"$BUILD/tests/sim/perftally-sim" list
entrant "perf list, $(perf list | grep -cE '^  (unc_[a-z0-9_]+|[a-z0-9_]+\.[a-z0-9_.]+)( |$)') vendor events" perf list
race 50
table
