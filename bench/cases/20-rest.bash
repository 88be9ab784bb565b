# shellcheck shell=bash disable=SC2154
section "After a rest" \
	"\`stat -e $software_events,duration_time /bin/true\`, after 1.5 s without counting." \
	"The kernel switches its scheduler hooks off a second after the last event closes, and the" \
	"next event waits for an RCU grace period. Any other program that counts hides this cost."

events=$software_events,duration_time
entrant "perftally stat" "$perftally" stat --format json -e "$events" /bin/true
entrant "perf stat" perf stat -x, -e "$events" /bin/true
entrant "floor" "$floor" 4 /bin/true
race 11 -r 1500 -l "$scratch"
table

ours=$(jq '.counts[] | select(.event == "duration_time").value' "$scratch/perftally stat" | median)
theirs=$(awk -F, '$3 ~ /^duration_time/ { print $1 }' "$scratch/perf stat" | median)
printf '\n| Command | Elapsed time that it reports for /bin/true |\n|---|--:|\n'
printf '| %s | %.2f ms |\n' "perftally stat" "${ours}e-6" "perf stat" "${theirs}e-6"
