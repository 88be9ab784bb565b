#!/usr/bin/env bats
# The files that bench writes and reads: baselines, hyperfine's exports, and reports.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load bench

sized=(-r 4 --file-size made --primary file-size)

# save_edited FILTER: a saved result, passed through jq, in the file `saved`.
save_edited() {
	[[ -e original ]] || perftally bench "${sized[@]}" --save original 'truncate -s 10000 made'
	jq "$1" original >saved
}

@test "a baseline gates on what repeats, and may be replaced in the same call" {
	save_edited .
	bench -0 "${sized[@]}" --baseline saved --fail-above 1% 'truncate -s 10000 made'
	holds 'compared("file-size").verdict == "equivalent"'
	bench -1 "${sized[@]}" --baseline saved --save saved --fail-above 1% 'truncate -s 11000 made'
	holds 'compared("file-size") | .verdict == "worse" and (.change | near(10; 1e-6))'
	holds 'says("not saved over the baseline")'
	bench -1 "${sized[@]}" --baseline saved --save other --fail-above 1% 'truncate -s 11000 made'
	bench -0 "${sized[@]}" --baseline other --fail-above 1% 'truncate -s 11000 made'
	bench -0 "${sized[@]}" --baseline saved --save ./saved --fail-above 20% 'truncate -s 11000 made'
	bench -0 "${sized[@]}" --baseline saved --fail-above 1% 'truncate -s 11000 made'
}

@test "time against a baseline stays inconclusive, however clear it looks" {
	save_edited '.runs[]["wall-time"] = 1'
	bench -2 -r 20 --baseline saved --fail-above 1% true
	holds 'compared("wall-time") | .verdict == "inconclusive" and .gate == "open" and .change > 100' \
		'says("only within one run")'
}

@test "incomplete saved values decide nothing" {
	save_edited '.metrics[].status = "partial"'
	bench -2 "${sized[@]}" --baseline saved --fail-above 1% 'truncate -s 20000 made'
	holds 'says("saved values are incomplete")'
}

@test "saved commands are matched by name" {
	bench "${sized[@]}" --save saved -n a -n b 'truncate -s 1000 made' 'truncate -s 2000 made'
	bench "${sized[@]}" --baseline saved --fail-above 0% -n b -n a 'truncate -s 2000 made' \
		'truncate -s 1000 made'
	bench_refuses "no command called 'c'" --baseline saved -n c
}

@test "a baseline of another machine, scope or metric is refused; another kernel is told" {
	for case in '.machine[0].cpu = "Z80"/machines differ' '.machine[0].architecture = "vax"/machines differ' \
		'.metrics[0].scope = "guessed"/scopes differ' \
		'.metrics[0].name += ":u" | .runs[]["wall-time:u"] = 1/scopes differ' \
		'del(.metrics[0])/has no wall-time' '.schema = 2/newer perftally'; do
		save_edited "${case%/*}"
		bench_refuses "${case#*/}" --baseline saved
	done
	bench_refuses "cannot go with" --baseline saved --reference true
	save_edited '.machine[0].kernel = "2.6"'
	bench -r 2 --baseline saved true
	holds 'warns("from Linux 2.6")'
}

@test "a damaged baseline is refused" {
	for filter in '[]' 'del(.runs)' '.commands = []' '.runs[1].command = 7' '.metrics[0].name = 1' \
		'del(.machine)' '.runs[0]["file-size"] = "10000"'; do
		save_edited "$filter"
		bench_refuses damaged --baseline saved
	done
	head -c 500 original >saved
	bench_refuses "not whole JSON" --baseline saved
	echo '{}' | iconv -t UTF-16 >wide
	bench_refuses "it is in UTF-16" --baseline wide
	bench_refuses "No such file" --baseline missing
}

@test "a large baseline does not show in the peak memory" {
	needs_plain_build "a sanitizer's memory counts in the commands' peaks"
	save_edited '.runs = [range(5000) as $i | .runs[]]'
	bench -r 2 --baseline saved true
	holds 'values_of(0; "peak-memory") | max < 4e6'
}

@test "the same flags give hyperfine's commands, and exports of its shape" {
	command -v hyperfine || skip "hyperfine is not installed"
	for tool in hyperfine "perftally bench"; do
		name=${tool% *}
		$tool -N -w 1 -r 3 -i -u millisecond --style none -s true -p true -c true -L a 1,2 -L b x,y \
			--export-json "$name.json" --export-csv "$name.csv" --export-markdown "$name.md" \
			'echo {a} {b}' 'false {a} {b}'
		jq -S 'del(.results[].memory_usage_byte) | .results[] |=
			(.exit_codes |= tojson | walk(if type == "number" then 0 else . end))' \
			"$name.json" >"$name.shape"
		sed -E 's/,[0-9]+\.[0-9e-]+|,0\b/,N/g' "$name.csv" >>"$name.shape"
		sed -E 's/[0-9]+\.[0-9]+/N/g; s/ ± N \|$/ |/' "$name.md" >>"$name.shape"
	done
	diff hyperfine.shape perftally.shape
}

@test "the exports are in seconds, and agree with the report" {
	bench -r 3 --export-json json --export-csv csv true
	holds "(.summaries[0].mean / 1e9) as \$mean | [$(jq '.results[0].times | add / 3' json),
		$(jq '.results[0].mean' json), $(tail -1 csv | cut -d, -f2)] | all(near(\$mean; 1e-9))"
}

@test "names survive JSON and CSV" {
	name=$'a,"b"\\\nc'
	perftally bench -r 2 -n "$name" -n "$name" --save saved --export-json export --format csv \
		-o report --export-csv csv true true
	[[ $(jq -r '.commands[0].name' saved) == "$name" && $(jq -r '.results[0].command' export) == "$name" ]]
	python3 -ISc 'import csv, sys
for path in "report", "csv":
    rows = list(csv.reader(open(path, newline="")))
    assert {row[0] for row in rows[1:]} == {sys.argv[1]} and len(set(map(len, rows))) == 1' "$name"
}

@test "a name that is no UTF-8 is replaced visibly" {
	for format in json csv markdown html; do
		perftally bench -r 2 -n $'a\xffb' --format $format --export-json export true true >report
		iconv -f UTF-8 -t UTF-8 report export >/dev/null
	done
	jq -e '.results[0].command | test("^a.+b$")' export
}

@test "a name is no formula in CSV" {
	perftally bench -r 2 -n =1+1 -n @x --format csv -o report --export-csv csv true true
	grep -F "'=1+1" report
	run -1 grep -E '(^|,)"?[=@]' report csv
}

@test "names stay text in Markdown and HTML" {
	name='<script>x</script>|`[a](b)'
	for format in markdown html; do
		perftally bench -r 3 -n "$name" -n "$name" --format $format -o $format \
			--export-markdown export true true
	done
	for file in markdown html export; do
		grep -qF '&lt;script' $file
	done
	run -1 grep -F '<script>x' markdown html export
	run -1 grep -E '[^\]\|`|[^\]\[a\]\(b\)' markdown export
}
