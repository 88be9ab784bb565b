# shellcheck shell=bash disable=SC2154
section "Counting a short command" \
	"\`stat -e $software_events /bin/true\`, back to back." \
	"The floor is a program that makes only the necessary system calls."

entrant "perftally stat" "$perftally" stat -e "$software_events" /bin/true
entrant "perf stat" perf stat -e "$software_events" /bin/true
entrant "floor" "$floor" 4 /bin/true
entrant "/bin/true alone" /bin/true
race 500
table
