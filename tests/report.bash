# Assertions on what perftally printed, for the command-line tests and the lab's alike.
# shellcheck shell=bash disable=SC2154

_report_library=$(dirname "${BASH_SOURCE[0]}")

# holds CONDITION...: each is true of the JSON report in $stderr. See report.jq for the words.
holds() {
	local condition verdicts="" i=0
	for condition; do verdicts+="${verdicts:+,}([$condition] == [true])"; done
	verdicts=$(jq -L "$_report_library" "include \"report\"; $verdicts" <<<"$stderr") || return
	for condition in $verdicts; do
		i=$((i + 1))
		[[ $condition == true ]] || { echo "does not hold: ${!i}" && return 1; }
	done
	((i == $#))
}

# value EVENT: prints its value in that report.
value() {
	jq -e -L "$_report_library" --arg event "$1" 'include "report"; value($event)' <<<"$stderr"
}

# near VALUE EXPECTED TOLERANCE, in whole numbers
near() {
	echo "got $1, expected $2 within $3"
	(($1 >= $2 - $3 && $1 <= $2 + $3))
}

# repeated N EVENT: prints a list of N of them.
repeated() {
	local list
	printf -v list '%*s' "$1" ''
	list=${list// /$2,}
	echo "${list%,}"
}

# Turns the lines that -I left in $stderr into one array for `holds`.
intervals() {
	stderr=$(jq -s . <<<"$stderr")
}
