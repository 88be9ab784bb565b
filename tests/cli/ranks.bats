#!/usr/bin/env bats
# Commands as ranks of a job: under MPICH on this machine, and with the other launchers' variables.
# alone: it records whole CPUs
# shellcheck disable=SC2016,SC2154

load common

# On loopback and shared memory alone.
MPIRUN=(mpirun.mpich -launcher fork -iface lo -localhost 127.0.0.1)
export UCX_TLS=self,sm

needs_mpich() {
	type -P mpirun.mpich mpi-sum >/dev/null || skip "MPICH is not installed"
	# mpirun dies of SIGPIPE if its ranks have ended before it passes on the end of its input.
	mkfifo "$BATS_TEST_TMPDIR/endless"
	exec <>"$BATS_TEST_TMPDIR/endless"
}

# task RANK SIZE COMMAND...: as srun would start it.
task() {
	SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=$1 SLURM_LOCALID=$1 SLURM_STEP_NUM_TASKS=$2 "${@:3}"
}

@test "under mpirun each rank is measured, and merge needs nothing but the folder" {
	needs_mpich
	run -0 --separate-stderr "${MPIRUN[@]}" -n 3 perftally stat -o deep/out/ -- mpi-sum 2000 0
	[[ $output == "sum 3" && $(echo deep/out/*) == *rank-0.json*rank-1.json*rank-2.json ]]
	run -0 --separate-stderr perftally merge deep/out
	[[ $output == "Merged: 3 ranks of mpi-sum, on 1 host"* ]]
	reported 0 merge deep/out
	holds '.ranks == 3 and (.counts[] | select(.event == "page-faults") | .status == "exact" and
		.min_rank == 0 and .max_rank == 2 and (.max - .min - 4000 | fabs) < 600)'

	# A second job of the same size, of which one rank leaves no file.
	cp deep/out/rank-1.json first.json
	"${MPIRUN[@]}" -n 3 perftally stat -o deep/out -- true
	mv first.json deep/out/rank-1.json
	run -125 perftally merge deep/out
	[[ $output == *"more than one job: deep/out/rank-1.json is not from the latest"* ]]
}

@test "merge matches regions by their names, whichever ranks entered them" {
	faults() {
		task "$1" 2 perftally stat --regions -e page-faults -o out/ -- mark-regions "${@:2}"
	}
	faults 0 +read touch=100 -read +solve touch=1000 -solve
	faults 1 +wait touch=7 -wait +solve touch=500 -solve
	reported 0 merge --strict out
	holds '[.counts[] | [.region, .ranks, .status]] | sort ==
		[["read", 1, "exact"], ["solve", 2, "exact"], ["wait", 1, "exact"]]' \
		'region("read"; "page-faults").sum | between(100; 105)' \
		'region("wait"; "page-faults").sum | between(7; 12)' \
		'region("solve"; "page-faults") | (.sum | between(1500; 1510)) and .max_rank == 0'
	run -0 perftally merge --by 'solve: page-faults' out
	[[ $output == *"read: page-faults"*"with the most solve: page-faults"* ]]

	faults 1
	reported 0 merge out
	holds '.counts | length == 2 and all(.[]; .status == "partial")'
}

@test "merge knows on which model of CPU regions were counted" {
	for rank in 0 1; do
		task $rank 2 perftally stat --regions -e page-faults -o out/ -- mark-regions +solve -solve
	done
	jq -e '.machine[0].num_cpus_online > 0' out/rank-1.json
	jq '.machine[0].cpu_id = "Another-1-2"' out/rank-1.json >other.json
	run -125 perftally merge out/rank-0.json other.json
	[[ $output == *"different CPU models"* && $output != *unknown* ]]
}

@test "a rank's command gets the launcher's environment and descriptors as they are" {
	needs_mpich
	show='echo "$PMI_RANK" /proc/self/fd/* >"$0.$PMI_RANK"; env | grep -v ^_= | sort >>"$0.$PMI_RANK"'
	printf '#!/bin/sh\nsh -c "$1" alone\nperftally "$2" -o out/ -- sh -c "$1" measured\n' >both
	for command in stat record; do
		"${MPIRUN[@]}" -n 2 sh both "$show" "$command" 2>/dev/null
		grep -q ^PMI_FD= alone.1
		diff alone.0 measured.0
		diff alone.1 measured.1
	done
}

@test "reports on a shared standard error are whole, and say their rank" {
	needs_mpich
	run -0 --separate-stderr "${MPIRUN[@]}" -n 6 perftally stat -e page-faults,task-clock true
	shape=$(grep -Eo '^\[rank|page-faults|task-clock|  wall-time' <<<"$stderr" | paste -s | tr -d ' \t')
	[[ $shape == "$(printf '[rankpage-faultstask-clockwall-time%.0s' {1..6})" ]]
	[[ $(grep -Eo '^\[rank [0-5] of 6 on' <<<"$stderr" | sort -u | wc -l) == 6 ]]

	run -0 task 3 4 perftally stat -e page-faults --format csv true
	[[ ${lines[0]} == rank,* && ${lines[1]} == 3,page-faults,* ]]
	run -0 task 3 4 perftally stat -e page-faults -x, true
	[[ ${lines[0]} == "# rank 3" ]]
	run -0 task 3 4 perftally stat -e page-faults -I 20 --interval-count 2 sleep 100
	(($(grep -c '^\[rank 3 of 4 on' <<<"$output") == 2))
	run -1 task 3 4 perftally stat -o out/ false
	[[ $output == *"rank 3: warning: the command exited with status 1"* ]]
}

@test "record and profile --once give each rank its own, and merge takes the profiles" {
	needs_mpich
	needs_counting
	"${MPIRUN[@]}" -n 2 perftally record -q -o samples/ mpi-sum 0 60
	reported 0 report -i samples/rank-1.data
	holds 'any(.functions[]; .name == "compute")'
	run -0 "${MPIRUN[@]}" -n 2 perftally profile --once --steps counts,samples mpi-sum 0 10
	[[ $output == *"[rank 1 of 2 on "*"] Profile of: mpi-sum"* && -s perftally-profile/rank-0/index.html ]]
	for operands in perftally-profile 'perftally-profile/*'; do
		# shellcheck disable=SC2086
		reported 0 merge $operands
		holds '.ranks == 2 and all(.counts[]; .status == "estimated")'
	done
	run -125 task 0 2 perftally record -o - echo ran
	[[ $output == *"cannot share standard output"* ]]
}

@test "with record -a, one rank a node samples its CPUs, and the others their commands" {
	needs_whole_cpus
	start_threads ready sleep=100000
	for rank in 0 1; do
		run -0 task $rank 2 perftally record -a -N -o out/ -- spin 1000000
		notes[rank]=$output
	done
	[[ ${notes[0]} != *"first rank"* && ${notes[1]} == *"only its own command"* ]]
	grep -q "$PLAYGROUND/bin/threads" out/rank-0.data
	run -1 grep -q "$PLAYGROUND/bin/threads" out/rank-1.data
	run -0 task 1 2 perftally record -a --duration 100 -o idle/
	[[ $output == *"records nothing"* && ! $(ls idle) ]]
}

@test "a saved plan is not for the same events with other filters" {
	needs_tracepoints
	writes=(-e syscalls:sys_enter_write --filter 'count == 2' -e syscalls:sys_enter_write)
	perftally stat --save-plan plan.json "${writes[@]}"
	refuses "for other events*count == 2" --use-plan plan.json --pass 1 -e "${writes[1]},${writes[1]}"
	refuses "for other events*count == 3" --use-plan plan.json --pass 1 "${writes[@]/2/3}"
	perftally stat --use-plan plan.json --pass 1 -o out/ dd if=/dev/zero of=/dev/null bs=3 count=9 status=none
	reported 0 merge out
	holds '.counts[:2] | map(.sum) == [0, 9]'
}

@test "a profile of mpirun keeps the launcher apart, and says what it cannot see" {
	needs_mpich
	needs_counting
	echo "exec ${MPIRUN[*]} -n 2 mpi-sum 0 100" >job
	reported 0 profile -q --once -o p -- sh job
	holds '(.launch | map(.who) == ["ranks", "launcher"] and all(.[]; .samples > 0)) and
		.launch[0].samples == .samples and any(.findings[]; .function == "compute") and
		any(.notes[]; .level == "warning" and (.text | contains("other hosts are not counted")))'
	holds 'any(.findings[]; .kind == "mpi" and .function == "main")'
	all=$(perftally report --format json -i p/samples.data | jq '.events[0].samples')
	holds "(.launch | map(.samples) | add) == $all"
	run -1 grep -E '^(hydra|mpirun)' p/stacks.folded

	run -0 perftally stat -- env A=1 "${MPIRUN[@]}" -n 1 true
	[[ $output == *"ranks on other hosts are not counted"* ]]
	run -125 perftally profile -- srun -n 2 true
	[[ $output == *"none of them would be measured"* ]]
}

@test "the rank is read from each launcher's variables" {
	# is EXPECTED VARIABLE...
	is() {
		via="env ${*:2}" count -n true
		holds "[.launcher, .rank, .ranks, .launch] == $1"
	}
	step=(SLURM_JOB_ID=7 SLURM_STEP_ID=2 SLURM_PROCID=1 SLURM_LOCALID=0 SLURM_NTASKS=64 SLURM_STEP_NUM_TASKS=3)
	is '["slurm", 1, 3, "7.2"]' "${step[@]}"
	is '["slurm", 1, 3, "7.2+1"]' "${step[@]}" SLURM_RESTART_COUNT=1
	is '["slurm", 1, 3, "7.2"]' "${step[@]}" PMI_RANK=1 PMI_SIZE=3
	is '["openmpi", 5, 8, "ns"]' "${step[@]}" OMPI_COMM_WORLD_{RANK=5,SIZE=8,LOCAL_RANK=1} PMIX_NAMESPACE=ns
	is '["mpich", 5, 8, null]' "${step[@]}" PMI_RANK=5 PMI_SIZE=8 MPI_LOCALRANKID=1
	is '["mpich", 5, null, null]' PMI_ID=5 MPI_LOCALRANKID=1
	is '["pmi", 5, 8, null]' PMI_RANK=5 PMI_SIZE=8
	for wrong in -1 x '' 99999999999; do
		is '[null, null, null, null]' PMI_RANK="$wrong" PMI_SIZE=8
	done
}

@test "a batch script, an interactive shell and a single task are as they would be alone" {
	# alone WRAPPER...
	alone() {
		run -0 "$@" perftally stat -r 2 -o report true
		[[ $(head -1 report) == "Counts for: true  (mean of 2 runs)" ]]
		rm report
	}
	batch=(env SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NTASKS=64)
	alone "${batch[@]}"
	alone "${batch[@]}" SLURM_STEP_ID=4294967290 SLURM_STEP_NUM_TASKS=64
	alone "${batch[@]}" SLURM_STEP_ID=-6 SLURM_STEP_NUM_TASKS=64 PMI_RANK=0 PMI_SIZE=64
	alone "${batch[@]}" SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1
	alone env OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1
	alone task 0 4 env PERFTALLY_NO_RANK=1
	# The shell of srun --pty has a terminal; tasks that it starts inherit only the variable.
	alone task 0 4 env SLURM_PTY_PORT=1 python3 -ISc 'import pty, sys; sys.exit(pty.spawn(sys.argv[1:]))' </dev/null
	run -125 task 0 4 env SLURM_PTY_PORT=1 setsid -w perftally stat -r 2 true
	task 0 1 perftally stat -o one/ true
	perftally merge one
}

@test "what would run the command again is refused before it runs, with the way to do it" {
	for call in 'stat -r 2:for each repeat' 'stat --passes:--pass K' 'topdown --drill:--pass K' \
		'topdown --passes:topdown --save-plan' 'profile:--once' 'bench:whole launches' 'diff --:whole launches'; do
		# shellcheck disable=SC2086
		run -125 task 1 2 perftally ${call%%:*} 'touch ran' 'touch ran'
		[[ $output == "perftally: rank 1: "*"would run the command again"*"try: "*"${call#*:}"* ]]
	done
	[[ -z $(ls) ]]
}

@test "ranks that are given one file do not overwrite each other" {
	for name in counts.txt run1.json plain; do
		mkdir "for-$name"
		for rank in 0 1 2; do
			(cd "for-$name" && task $rank 3 perftally stat -n -o $name true) 2>>"$name.said"
		done
		[[ $(grep -c "cannot share a file" $name.said) == 1 ]]
	done
	[[ $(cd for-counts.txt && echo *) == "counts.rank-0.txt counts.rank-1.txt counts.rank-2.txt" ]]
	[[ $(cd for-run1.json && echo *) == "run1.json run1.rank-0.json run1.rank-2.json" ]]
	[[ $(cd for-plain && echo *) == "plain.rank-0 plain.rank-1 plain.rank-2" ]]
	task 12 20 perftally stat -n -o own.12.txt true
	[[ -s own.12.txt ]]
	run -0 --separate-stderr task 1 2 perftally stat -n -o /dev/stdout true
	[[ $output == "[rank 1 of 2"* ]]
	run -125 task 1 2 perftally stat -o own.12.txt/ echo ran
	[[ $output == *"cannot make the folder"*"Not a directory" ]]
	task 1 2 perftally stat -n --format csv -o folder/ true
	[[ -s folder/rank-1.csv ]]
}
