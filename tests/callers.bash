# The stacks that the workload `callers` must have, for the command-line tests and the lab's alike.
# shellcheck shell=bash disable=SC2154

# Each is among the folded stacks in $output, and `work` is in no other.
has_the_callers() {
	local stack stacks=(
		'recurse;recurse;recurse'
		'[^ ]*qsort[^ ]*;compare'
		'[^ ]*(raise|gsignal)[^ ]*;handle'
		'generate;generated code'
	)
	for stack in "${stacks[@]}"; do
		grep -Eq "(^|;)_start;.*;main;$stack;work [0-9]+\$" <<<"$output" ||
			{ echo "no stack has $stack" && return 1; }
	done
	(($(grep -Ec '(^|;)work [0-9]+$' <<<"$output") == ${#stacks[@]}))
}
