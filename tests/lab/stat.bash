# What the lab's tests of stat share.
# shellcheck shell=bash

bats_require_minimum_version 1.5.0
load lab
load ../report

teardown() {
	lab_reset
}

teardown_file() {
	lab_stop
}

# [via=WRAPPER] count [-STATUS] WORDS: runs stat in the guest, whose shell reads the words, and
# leaves its JSON report for `holds`.
count() {
	local expected=-0
	if [[ $1 =~ ^-[0-9]+$ ]]; then
		expected=$1
		shift
	fi
	run "$expected" --separate-stderr lab "${via-} perftally stat --format json $*"
}

# [via=WRAPPER] list WORDS: the same for list.
list() {
	run -0 --separate-stderr lab "${via-} perftally list --format json $* >&2"
}

# counts_the_loop OPTION...: ten million more turns are twenty million more instructions, to 0.01%.
counts_the_loop() {
	local short
	count "$@" -e instructions:u spin 1000000
	holds 'all_are("exact")'
	short=$(value instructions:u)
	count "$@" -e instructions:u spin 11000000
	holds 'all_are("exact")' '.counts[0].coverage == 1'
	near $(($(value instructions:u) - short)) 20000000 2000
}
