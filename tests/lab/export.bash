# What the lab's tests of export share.
# shellcheck shell=bash disable=SC2016,SC2034,SC2119,SC2120,SC2154

bats_require_minimum_version 1.5.0
load lab
load ../textfile

# export_lab_start MACHINE
export_lab_start() {
	find_prometheus
	lab_start "$1"
	lab 'echo +pids >/sys/fs/cgroup/cgroup.subtree_control
		echo "echo \$\$ >\${ROOT:-/sys/fs/cgroup}/\$1/cgroup.procs; shift; exec \"\$@\"" >/bin/inside
		echo "echo \$1 >/sys/devices/system/cpu/cpu1/online" >/bin/online
		chmod +x /bin/inside /bin/online'
}

teardown() {
	lab_reset
	lab 'rm -f x.prom; find /sys/fs/cgroup -mindepth 1 -depth -type d -exec rmdir {} \;'
}

teardown_file() {
	lab_stop
}

# [via=PREFIX] start_export WORDS: leaves it running as $exporter, just after its first round. The
# guest's clock stands still between commands, so the next is at the very start of a round.
start_export() {
	exporter=$(lab "${via-} perftally export -o x.prom --interval 1 $* >/dev/null 2>errors & echo \$!")
	round
}

# round [COMMAND]: runs it, and waits for the round's end. $output is its file, $earlier the last.
round() {
	earlier=$output
	run -0 lab "old=\$(grep -s ^perftally_export_timestamp x.prom); ${1:-:} || exit
		while [ \"\$(grep -s ^perftally_export_timestamp x.prom)\" = \"\$old\" ]; do
			kill -0 $exporter || exit; usleep 100000; done
		cat x.prom"
}
