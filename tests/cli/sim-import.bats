#!/usr/bin/env bats
# What stat saved on a simulated machine gives, when imported, the metrics that it computed there.
# shellcheck disable=SC2016,SC2154

load sim

@test "level 1 survives a round trip through each of our formats" {
	local model format id smt live import options=(--passes --topdown --metric-no-threshold)
	cd "$BATS_TEST_TMPDIR"
	for model in skylake icelake alderlake zen4; do
		on $model
		counted "${options[@]}"
		echo "$output" >saved
		id=$(jq -r '.machine[0].cpu_id' saved) smt=$(jq '.machine[0].smt_on' saved)
		live=$(jq -c '[.metrics[] | select(.unit == "%" and .event == null and .value) | .value] | sort' saved)
		for format in json --format=csv -j "-x;"; do
			import=(--import saved)
			if [[ $format != json ]]; then
				perftally_sim stat "$format" "${options[@]}" -o saved -- work time=4ms time=6ms,cpu=3
				import+=(--cpu-model "$id" --assume "smt_on=$smt" --assume "core_wide=$((!smt))")
			fi
			run -0 --separate-stderr perftally_sim topdown -l1 --format json "${import[@]}"
			holds "$live"' as $live | ([.nodes[].value | values] | sort) as $saved |
				($live | length) >= 2 and ($saved | length) == ($live | length) and
				all([$live, $saved] | transpose[]; (.[0] - .[1] | fabs) < 1e-6)'
		done
	done
}
