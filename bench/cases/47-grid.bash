# shellcheck shell=bash disable=SC2154
section "Keeping time" \
	"When the last interval ends in \`stat -a -I 1 --interval-count 2000 -e cpu-clock\`, which" \
	"should be at 2 s. Medians of 3 rounds."
perf stat -a -e cpu-clock true &>/dev/null || skip "this user may not count whole CPUs"

for _ in 1 2 3; do
	for tool in "$perftally" perf; do
		"$tool" stat -a -I 1 --interval-count 2000 -e cpu-clock -x, 2>&1 |
			awk -F, 'NR == 2000 { print $1 + 0 }' >>"$scratch/${tool##*/}"
	done
done
printf '\n| Command | End of interval 2,000 |\n|---|--:|\n'
for tool in perftally perf; do
	printf '| %s stat | %.4f s |\n' "$tool" "$(median <"$scratch/$tool")"
done
