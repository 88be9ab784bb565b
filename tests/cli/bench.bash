# What the tests of bench and of --simulate share.
# shellcheck shell=bash disable=SC2154

load common

# [via=WRAPPER] bench [-STATUS] ARGUMENT...: leaves the JSON report for `holds`, and what bench
# said beside it in $complaint.
bench() {
	local expected=-0
	if [[ $1 =~ ^-[0-9]+$ ]]; then
		expected=$1
		shift
	fi
	# shellcheck disable=SC2086
	run "$expected" --separate-stderr ${via-} perftally bench --format json "$@"
	# shellcheck disable=SC2034
	complaint=$stderr stderr=$output
}

# bench_refuses PATTERN ARGUMENT...: with a message that matches, and before any command runs.
bench_refuses() {
	run -125 --separate-stderr perftally bench "${@:2}" 'touch ran'
	[[ $output == "" && $stderr == perftally:\ *$1* && ! -e ran ]]
}
