#!/usr/bin/env bats
# profile on a PMU that samples, with two kinds of core.
# shellcheck disable=SC2016,SC2034,SC2154

load stat

setup_file() {
	lab_start hybrid
	# QEMU runs the CPUs in turn, so an interrupt can seem to take as long as the other's turn.
	lab 'sysctl -qw kernel.perf_cpu_time_max_percent=0'
}

# profile WORDS: leaves the findings for `holds`.
profile() {
	run -0 --separate-stderr lab "perftally profile -q -r 1 --format json $*"
	stderr=$output
}

@test "the samples are those of the kind of core that did the work" {
	profile --steps counts,loops taskset 2 planted loop 5
	holds '.findings[0] | .kind == "hot-loop" and .function == "hot_loop" and .share > 90'
	holds '.samples > 150' 'warns("only those|throttled") | not'
	profile --steps counts,samples 'sh -c "taskset 1 planted loop 25; taskset 2 planted loop 50"'
	holds 'warns("only those of armv8_cortex_a72/cycles/, which has 6.%")'
}

@test "the bottleneck's own event is sampled, and places it" {
	# QEMU never stalls, so this tree takes every instruction of user mode for a stall.
	cat >"$BATS_TEST_TMPDIR/tree.json" <<-'END'
		[{"MetricName": "backend_bound", "MetricExpr": "instructions:u / instructions", "ScaleUnit": "100%",
		  "MetricGroup": "TopdownL1", "BriefDescription": "Stalls. Sample with: cpu_cycles."},
		 {"MetricName": "retiring", "MetricExpr": "instructions:k / instructions", "ScaleUnit": "100%",
		  "MetricGroup": "TopdownL1", "BriefDescription": "The rest."}]
	END
	lab_put "$BATS_TEST_TMPDIR/tree.json" /tmp/tree.json
	lab 'for midr in $(cat /sys/devices/system/cpu/cpu?/regs/identification/midr_el1 | sort -u); do
		perftally catalog import tree.json --cpu-model $midr; done'
	profile --steps counts,samples,bottleneck taskset 1 planted loop 5
	holds '.findings[0] | .kind == "bottleneck" and .function == "hot_loop" and .line != null' \
		'any(.findings[0].evidence[]; (.name | test("samples of .*cpu_cycles.* there")) and .value > 90)'
}
