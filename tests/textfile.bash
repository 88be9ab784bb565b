# Assertions on the files of `perftally export`, for the host, the simulator and the lab alike.
# shellcheck shell=bash disable=SC2154

_textfile_library=$(dirname "${BASH_SOURCE[0]}")

# For setup_file: puts Debian's promtool and node exporter on PATH.
find_prometheus() {
	local folder
	folder=$("$_textfile_library/../scripts/fetch-prometheus") || return
	export PATH=$folder:$PATH
}

# shows CONDITION...: each is true of the textfile in $output, as is that it has no series twice.
# See textfile.jq for the words.
shows() {
	local condition verdicts="" i=0
	set -- 'length > 0 and (map(del(.value)) | length == (unique | length))' "$@"
	for condition; do verdicts+="${verdicts:+,}([$condition] == [true])"; done
	verdicts=$(jq -nR -L "$_textfile_library" --arg earlier "${earlier-}" \
		"include \"textfile\"; def earlier: [\$earlier | split(\"\n\")[] | sample];
		[inputs | sample] | $verdicts" <<<"$output") || return
	for condition in $verdicts; do
		i=$((i + 1))
		[[ $condition == true ]] || { echo "does not hold: ${!i}" && return 1; }
	done
	((i == $#))
}

# No counter in $output is below its value in $earlier, and some are in both.
has_not_fallen() {
	# shellcheck disable=SC2016
	shows '. as $now | [earlier[] | select(.metric | endswith("_total")) | . as $old |
		$now[] | select(del(.value) == ($old | del(.value))) | .value >= $old.value] | length > 0 and all'
}

# promtool finds no fault with $output, in its syntax or against the conventions.
is_well_formed() {
	promtool check metrics <<<"$output"
}
