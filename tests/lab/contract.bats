#!/usr/bin/env bats
# The simulator's contract, on real kernels. The hybrid machine is the one that can run all of it.

bats_require_minimum_version 1.5.0
load lab

teardown() {
	lab_stop
}

@test "Linux 6.12 keeps the contract" {
	lab_start hybrid 6.12
	run -0 lab 'lab-contract 6'
	[[ $output == *"ok 19 "* && $output != *SKIP* ]]
}

@test "Linux 6.1 keeps it, but for the one check of later kernels" {
	lab_start hybrid 6.1
	run -0 lab 'lab-contract 6'
	[[ $output == *"ok 19 "* && $(grep -c SKIP <<<"$output") == 1 ]]
}
