# shellcheck shell=bash disable=SC2154
few=2 many=202
section "Repeated runs" \
	"The cost of one more run of \`/bin/true\`, from the difference between $few and $many runs." \
	"perftally and perf count \`$software_events\`; hyperfine counts nothing."

for runs in "$few" "$many"; do
	entrant "perftally stat -r" "$perftally" stat -r "$runs" -e "$software_events" /bin/true
	entrant "perf stat -r" perf stat -r "$runs" -e "$software_events" /bin/true
	entrant "hyperfine -N" hyperfine -N --style none --runs "$runs" /bin/true
done
race 15
table_of_runs $((many - few))
