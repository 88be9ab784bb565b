#!/usr/bin/env bats
# Each call to the kernel fails in turn. The simulator exits with 70 if an event or a child is left.
# shellcheck disable=SC2016,SC2154

load sim

# survives KIND ERRNO OPTION...: there is an error or a report, and what that calls exact is true.
survives() {
	local scenario=$PERFTALLY_SIM log=$BATS_TEST_TMPDIR/log reports=$BATS_TEST_TMPDIR/reports calls
	local command=("$SIM_BUILD/perftally-sim" stat --format json "${@:3}" work time=400us 'time=600us,cpu=3')
	PERFTALLY_SIM="$scenario; log file=$log" "${command[@]}" 2>"$reports"
	calls=$(awk -v kind="$1" '$1 == kind { print $2 }' "$log")
	((calls > 0))
	# In a subshell, where bats does not trace every line.
	(
		trap - DEBUG
		for ((nth = 1; nth <= calls; nth++)); do
			status=0
			PERFTALLY_SIM="$scenario; fail call=$1 nth=$nth errno=$2" "${command[@]}" 2>"$log" ||
				status=$?
			if ((status == 0)); then
				echo "{\"nth\": $nth, \"report\": $(<"$log")}" >>"$reports"
			elif [[ $status != 125 || $(<"$log") != *"perftally: "* ]]; then
				echo "call $nth of $calls: status $status: $(<"$log")"
				exit 1
			fi
		done
	)
	run -0 jq -c -L "$BATS_TEST_DIRNAME" 'include "sim"; .nth as $nth | (.report // .).counts[]
		| select(.status == "exact" and .value != truth(1000)) | [$nth, .event, .value]' "$reports"
	[[ $output == "" ]]
}

@test "an open fails" {
	on skylake 'watchdog; cpuset cpu=3'
	survives open EMFILE --passes -e "task-clock,cycles,$(events 4)"
	survives open EINVAL --passes -e "task-clock,cycles,$(events 4)"
}

@test "an open fails while masks are learnt, or on a hybrid" {
	on icelake 'cpuset cpu=3'
	survives open EBUSY --passes -e "topdown-retiring,$(events 5 d1)"
	on biglittle
	survives open EACCES -e cycles,r019c
}

@test "a read fails" {
	on skylake 'hold; cpuset cpu=3'
	survives read EIO --passes -e "cycles,$(events 5)"
}

@test "the read of the software events fails" {
	on skylake
	survives read EIO -e task-clock,cycles
}

@test "starting or stopping a group fails" {
	on zen4 'cpuset cpu=3'
	survives switch EIO --passes -e "$(events 7)"
	survives switch EIO -e "$(events 7)"
}

@test "a move to another CPU fails" {
	on skylake 'user paranoid=2'
	survives move EINVAL --passes -e "$(events 5)"
	on biglittle
	survives move EINVAL --passes -e "$(events 7)"
}

@test "a file cannot be read" {
	on icelake
	survives file EIO --passes -e "cycles,topdown-retiring,$(events 9)"
}

@test "a process cannot be started" {
	on zen4
	survives child EAGAIN --passes -e "$(events 7)"
	survives child EAGAIN -e "$(events 7)"
}

@test "an interrupt leaves nothing exact" {
	on skylake 'interrupt after=3ms'
	run -130 perftally_sim stat --format json --passes -e "$(events 8)" work time=10ms
	holds '.runs == 1 and ([.counts[].status] | unique) == ["not-counted", "partial"]'
}
