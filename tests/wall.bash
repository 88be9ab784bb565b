# What the workload `waits` must be found to do, for the command-line tests and the lab's alike.
# shellcheck shell=bash disable=SC2016

# Words for conditions on a report. Times are in nanoseconds.
timed='def time($event; $name):
		[.functions[] | select(.event == $event + "-time" and .name == $name).total_time] | add // 0;
	def blocked($name): time("asleep"; $name) + time("queued"; $name);
	def within($percent; $truth): near($truth; $truth * $percent / 100);'

# times_hold CONDITION...: as holds, with those words.
times_hold() {
	holds "${@/#/$timed }"
}

# places_agree TRUTH PLACE...: the report at hand is within 5% of what the workload printed.
# Its CPU clock leaves out the $stolen nanoseconds, which a recording counts as running.
places_agree() {
	local place
	for place in "${@:2}"; do
		times_hold "$(jq -e ".places.$place.blocked" <<<"$1") as \$truth |
			blocked(\"$place\") | near(\$truth; \$truth * 0.05 + ${stolen:-0})" || return
	done
}

# threads_agree TRUTH: likewise for the one thread that passes all the places.
threads_agree() {
	times_hold "first(.threads[] | select(.pid == .tid)) |
		.running + .asleep + .queued >= 0.95 * $(jq .time <<<"$1") and
		.asleep + .queued >= 0.95 * $(jq '[.places[].blocked] | add' <<<"$1")"
}
