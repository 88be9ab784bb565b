# shellcheck shell=bash disable=SC2034,SC2154

# Prints the last race, with what each entrant takes more than the first.
table_of_additions() {
	printf '\n| Command | Time | Quartiles | Added |\n|---|--:|--:|--:|\n'
	awk -F '\t' 'NR == 1 { first = $2 } {
		printf "| %s | %.2f ms | %.2f to %.2f | %.2f ms |\n",
			$1, $2 / 1e6, $3 / 1e6, $4 / 1e6, ($2 - first) / 1e6
	}' "$scratch/results"
}

section "Start-up with a vendor event or level 1" \
	"On the simulated Ice Lake server, with the built catalog. Names, formulas and sysfs are read as on" \
	"a real machine, but sysfs is a folder, and opening an event costs less than in a kernel." \
	"The goal is to add under 1 ms."

needs_catalog
sim=$BUILD/tests/sim/perftally-sim
export PERFTALLY_SIM_MACHINE=$scratch/icelake
"$BUILD/tests/sim/sim-machine" icelake "$PERFTALLY_SIM_MACHINE"
for arguments in "stat -e branches" "stat -e BR_INST_RETIRED.ALL_BRANCHES" "stat -M TopdownL1" topdown; do
	# shellcheck disable=SC2086
	entrant "\`$arguments\`" "$sim" $arguments -- work time=1us
done
race 500
table_of_additions

section "Start-up with a vendor event of this machine" \
	"The real command, on \`/bin/true\`. Without a PMU the name is looked up, but not encoded or opened."

name=$("$perftally" list --all --format json vendor | jq -r 'first(.events[] | select(.pmu | test("^(cpu|armv)")).event)')
[[ $name ]] || skip "the catalog does not have this CPU"
entrants=()
entrant "\`stat -e branches\`" "$perftally" stat -e branches /bin/true
entrant "\`stat -e $name\`" "$perftally" stat -e "$name" /bin/true
entrant "\`perf stat -e branches\`" perf stat -e branches /bin/true
race 500
table_of_additions
