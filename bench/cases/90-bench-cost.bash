# shellcheck shell=bash disable=SC2154
few=2 many=402
section "The cost of a run in bench" \
	"One more run of \`/bin/true\`, from the difference between $few and $many runs." \
	"perftally and perf count \`$software_events\`; hyperfine counts nothing."

for runs in "$few" "$many"; do
	entrant "perftally bench" "$perftally" bench -w 0 -r "$runs" -e "$software_events" /bin/true
	entrant "hyperfine -N" hyperfine -N --style none --runs "$runs" /bin/true
	entrant "perf stat -r" perf stat -r "$runs" -e "$software_events" /bin/true
done
race 25
table_of_runs $((many - few))
