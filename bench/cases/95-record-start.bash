# shellcheck shell=bash disable=SC2154
section "Recording a short command" \
	"\`record /bin/true\`, with each tool's defaults. Both keep the binaries that were hit."

export HOME=$scratch
entrant "perftally record" "$perftally" record -o "$scratch/ours.data" /bin/true
entrant "perf record" perf record -o "$scratch/perf.data" /bin/true
race 15
table
