#!/usr/bin/env bats
# tune on a real kernel's settings.
# kernels: 6.12
# shellcheck disable=SC2016,SC2154

load stat

setup_file() {
	lab_start smp
}

setup() {
	lab 'rm -f /run/perftally.journal /dev/.perftally.journal
		sysctl -qw kernel.perf_event_paranoid=2 kernel.randomize_va_space=2 kernel.perf_user_access=0'
}

# sysctls: paranoid, ASLR and user access, once whoever is at work has had time.
sysctls() {
	lab 'usleep 200000; cd /proc/sys/kernel && cat perf_event_paranoid randomize_va_space perf_user_access' | xargs
}

# tuner SETTING...: prints the id of a perftally, and of its process group, that runs until it is ended.
tuner() {
	lab "setsid perftally tune run $* -- sleep 100 >/dev/null 2>&1 & echo \$!; usleep 200000"
}

@test "the old values come back by themselves after any signal, even SIGKILL to the group" {
	for how in "-KILL " "-KILL -" "-TERM " "-HUP -"; do
		pid=$(tuner aslr=off paranoid=-1)
		[[ $(sysctls) == "-1 2 0" && $(lab 'cat /proc/$(pidof sleep)/personality') == 00040000 ]]
		lab "kill $how$pid"
		[[ $(sysctls) == "2 2 0" ]]
		run -1 lab 'pidof sleep tally-restore'
	done
}

@test "restore does it if the guardian was killed too" {
	pid=$(tuner paranoid=-1)
	lab "kill -KILL \$(pidof tally-restore) $pid"
	[[ $(sysctls) == "-1 2 0" ]]
	lab 'perftally tune restore'
	[[ $(sysctls) == "2 2 0" ]]
}

@test "two tuners keep their settings and the original, whichever ends first" {
	for order in "0 1" "1 0"; do
		pids=("$(tuner paranoid=-1)" "$(tuner paranoid=-1 user-access=on)")
		run -125 lab 'perftally tune run aslr=off paranoid=1 -- true'
		[[ $output == *"process ${pids[0]} is running with paranoid=-1"* ]]
		lab "kill -KILL ${pids[${order% *}]}"
		[[ $(sysctls) == "-1 2 $((${order% *} == 0))" ]]
		lab "kill ${pids[${order#* }]}"
		[[ $(sysctls) == "2 2 0" ]]
	done
}

@test "set outlasts a killed run, and restore robs no run" {
	lab 'perftally tune set paranoid=1 aslr=off'
	lab "kill -KILL $(tuner paranoid=0 user-access=on)"
	[[ $(sysctls) == "1 0 0" ]]
	pid=$(tuner paranoid=1)
	run -0 lab 'perftally tune restore'
	[[ $output == *"cannot be put back until process $pid ends"* && $(sysctls) == "1 2 0" ]]
	lab "kill $pid"
	[[ $(sysctls) == "2 2 0" ]]
}

@test "a little core goes offline and huge pages change, for the run alone" {
	show='cat /sys/devices/system/cpu/online /sys/kernel/mm/transparent_hugepage/enabled'
	before=$(lab "$show")
	lab 'echo 400 >capacity && mount --bind capacity /sys/devices/system/cpu/cpu1/cpu_capacity'
	run -0 lab "perftally tune run e-cores=off hugepages=never -- $show"
	[[ $(xargs <<<"$output") == "0 always madvise [never]" && $(lab "$show") == "$before" ]]
}

@test "the command gets what the shell would give it, and its status is passed on" {
	show='sh -c "ls /proc/self/fd; env; ulimit -n; grep ^Sig[BI] /proc/self/status"'
	[[ $(lab "perftally tune run paranoid=0 -- $show") == "$(lab "$show")" ]]
	run -9 lab 'SUDO_USER=ann perftally tune run paranoid=0 -- sh -c "exit 9"'
	[[ $output == *"runs as root"*"runuser -u ann"* ]]
}

@test "without root, ASLR can be switched off for a command, and the rest is refused or skipped" {
	run -0 lab 'for i in 1 2; do as-nobody perftally tune run aslr=off -- grep stack /proc/self/maps; done'
	[[ ${lines[0]} == *stack* && ${lines[0]} == "${lines[1]}" ]]
	run -125 lab 'as-nobody perftally tune run aslr=off paranoid=-1 -- echo ran'
	[[ $output == *"only root"* && $output != *ran ]]
	run -0 --separate-stderr lab "as-nobody perftally bench --tune -r 2 --format json \
		'grep -q 00040000 /proc/self/personality' >&2"
	holds '.tuned | test("aslr=off")' 'says("skipped governor")'
	lab 'perftally tune set paranoid=1'
	run -125 lab 'as-nobody perftally tune restore'
	run -0 lab 'as-nobody perftally tune'
	[[ $output == *"only root can see which"* && $(sysctls) == "1 2 0" ]]
}
