# shellcheck shell=bash disable=SC2016,SC2034,SC2154
events=cpu-clock,context-switches,page-faults
section "A round of export" \
	"The CPU time, user and system, of one more round of \`export -o FILE\` and of" \
	"\`perf stat -a -x, -I 10 -o FILE\`, both with \`-e $events\`. perf appends a line an event;" \
	"\`export\` looks for new cgroups, writes four series an event, and replaces the file."

# On the host, only what is there already: making cgroups would change it.
if perf stat -a -e cpu-clock true &>/dev/null; then
	export=(export -o "$scratch/x.prom" -e "$events" --interval 0.01)
	for rounds in 1 101; do
		entrant "perftally export, each CPU" "$perftally" "${export[@]}" --no-inventory --rounds $rounds
		entrant "perf stat -A" perf stat -a -A -x, -I 10 -e "$events" -o "$scratch/x.csv" \
			--interval-count $rounds
	done
	race 5 -c
	table_of_runs 100 | sed 's/a run/a round/'

	entrants=()
	entrant "perftally export --once --no-inventory" "$perftally" "${export[@]}" --once --no-inventory
	entrant "perftally export --once" "$perftally" "${export[@]}" --once
	printf '\nA whole run, without the inventory and with it.\n'
	race 5 -c
	table
else
	printf '\nNot on the host: this user may not count whole CPUs.\n'
fi

echo
echo "Cgroups are made in the lab, on one CPU, and \`cycles,instructions\` are counted too. The cost is in" \
	"instructions, the kernel's included; there each takes a nanosecond." | fmt -w 100
printf '\n| Cgroups | perftally export | perf stat --for-each-cgroup | Relative |\n|--:|--:|--:|--:|\n'
"$source_root/tests/lab/boot" -p -t 600 'ulimit -n 8192; cd /sys/fs/cgroup; echo +pids >cgroup.subtree_control
	events=cycles,instructions,'$events'
	cost() { perftally stat -x, -e task-clock "$@" 2>&1 | awk -F, "/task-clock/ { print \$1 }"; }
	perf stat -a -e $events --for-each-cgroup / true 2>/dev/null # its first start costs more
	for count in 4 32 256; do
		mkdir -p $(seq $count)
		for rounds in 1 6; do
			echo -n "$(cost perftally export -o /tmp/x.prom -e $events -G "*" --no-inventory --interval 0.2 \
				--rounds $rounds) $(cost perf stat -a -x, -I 200 -e $events -o /tmp/x.csv \
				--for-each-cgroup $(seq -s, $count) --interval-count $rounds) "
		done
		echo $count $(grep -c "^perftally_cgroup_status.*exact" /tmp/x.prom) $(grep -c instructions /tmp/x.csv)
	done' | awk '$6 != 5 * $5 || $7 != 6 * $5 { print "not all were counted: " $0; exit 1 } {
		ours = ($3 - $1) / 5; perf = ($4 - $2) / 5
		printf "| %d | %.2f million | %.2f million | %.2fx |\n", $5, ours, perf, perf / ours }'
