# For tests on the simulated PMU, which tests/sim/sim.c describes.
#
#   load sim
#   @test "..." { on icelake watchdog; counted --passes -e "$(events 20)"; all_true; }
# shellcheck shell=bash disable=SC2154

bats_require_minimum_version 1.5.0
SIM_BUILD=${BUILD:-$BATS_TEST_DIRNAME/../../build}/tests/sim
# shellcheck disable=SC2034
SIM_MODELS=(skylake icelake alderlake zen4 biglittle)

# on MODEL [SCENARIO]: chooses the machine. Its files are shared by the whole run: do not change them.
on() {
	export PERFTALLY_SIM_MACHINE=$BATS_RUN_TMPDIR/sim-$1 PERFTALLY_SIM=${2-}
	[[ -d $PERFTALLY_SIM_MACHINE ]] || "$SIM_BUILD/sim-machine" "$1" "$PERFTALLY_SIM_MACHINE"
	echo "on $1: $PERFTALLY_SIM"
}

perftally_sim() {
	"$SIM_BUILD/perftally-sim" "$@"
}

# planned OPTION...: leaves the plan's JSON in $output.
planned() {
	run -0 perftally_sim stat --plan --format json "$@"
}

# counted OPTION...: leaves the report's JSON in $output. The work is $WORK, or else 10 ms.
counted() {
	# shellcheck disable=SC2086
	run -0 perftally_sim stat --format json "$@" -- work ${WORK:-time=4ms time=6ms,cpu=3}
}

# holds FILTER: whether that is true of $output. It can use what sim.jq defines.
holds() {
	jq -e -L "$BATS_TEST_DIRNAME" "include \"sim\"; $1" <<<"$output" >/dev/null ||
		{ echo "does not hold: $1" && false; }
}

# all_true [MICROSECONDS]: every count is exact, and what that much work makes.
all_true() {
	holds ".counts != [] and all(.counts[]; .status == \"exact\" and .value == truth(${1:-10000}))"
}

# events COUNT [CODE]: raw events that differ in their unit masks. By default, any counter takes them.
events() {
	local i list=
	for ((i = 1; i <= $1; i++)); do
		printf -v list '%s,r%02x%s' "$list" "$i" "${2:-9c}"
	done
	echo "${list#,}"
}

# offcore CODE VALUE...: events with these values in the extra register, named for their rates.
offcore() {
	local value list=
	for value in "${@:2}"; do
		printf -v list '%s,cpu/config=%s,config1=%s,name=r%04x/' "$list" "$1" "$value" $(($1 + value))
	done
	echo "${list#,}"
}
