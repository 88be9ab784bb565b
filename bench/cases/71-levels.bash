# shellcheck shell=bash disable=SC2154
section "Passes for each level of the top-down tree" \
	"\`topdown --plan -l N\` on the simulated machines. In brackets is the lower bound: no plan for these" \
	"events has fewer passes. The goal is to be within one of it."

needs_catalog
sim=$BUILD/tests/sim
printf '\n| Machine | Watchdog | 1 | 2 | 3 | 4 | 5 | 6 |\n|---|---|--:|--:|--:|--:|--:|--:|\n'
for machine in icelake:6 alderlake:6 zen4:2 skylake:6 skylake-nosmt:6; do
	export PERFTALLY_SIM_MACHINE=$scratch/${machine%:*}
	"$sim/sim-machine" "${machine%:*}" "$PERFTALLY_SIM_MACHINE"
	for scenario in "" watchdog; do
		row="| ${machine%:*} | $([[ $scenario ]] && echo on || echo off) |"
		for level in {1..6}; do
			((level > ${machine#*:})) ||
				row+=$(PERFTALLY_SIM=$scenario "$sim/perftally-sim" topdown --plan --format json \
					-l "$level" -- work time=1ms | jq -r '" \(.passes) (\(.lower_bound))"')
			row+=" |"
		done
		echo "$row"
	done
done
