# The stacks that the workload `stack-shapes` must have, for the command-line tests and the lab's alike.
# shellcheck shell=bash disable=SC2154

# callers_of SHAPE: a pattern for all of the callers of `keep_working`.
callers_of() {
	case $1 in
	large) echo '_start;.*;main;large;below_large_frame' ;;
	deep) echo '_start;.*;main;deep(;recurse)+' ;;
	handler | alternate) echo "_start;.*;main;$1;raise_with;.*;handle" ;;
	library) echo '_start;.*;main;library;.*qsort.*;compare' ;;
	thread) echo '[^;]+;[^;]+;in_thread' ;;
	coroutine) echo '[^;]+;in_coroutine' ;;
	esac
}

# share_of PATTERN [AMONG]: the whole percentage of the folded stacks in $output, of those that match
# AMONG, that begin with PATTERN after their thread's name. Fails if there are none to go by.
share_of() {
	awk -v pattern="^[^;]*;($1)[; ]" -v among="${2-}" '
		$0 ~ among { all += $NF; if ($0 ~ pattern) part += $NF }
		END { if (!all) exit 1; print int(100 * part / all) }' <<<"$output"
}

# has_shape SHAPE PERCENT: at least so many of the stacks of `work` are the right ones.
has_shape() {
	local share
	share=$(share_of "$(callers_of "$1");keep_working;work" ';work[; ]')
	((share >= $2)) || { echo "only $share% of $1 are right: $output" && return 1; }
}

# No stack of `twins` has one's callee under another's caller.
has_no_false_twin() {
	grep -q ';below_large_frame;callee_3;work ' <<<"$output" &&
		[[ $(grep -E 'caller_.;' <<<"$output" | grep -E 'callee_' |
			grep -Ev 'caller_(.);below_large_frame;callee_\1') == "" ]]
}
