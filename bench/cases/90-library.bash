# shellcheck shell=bash disable=SC2154
cd "$scratch" || exit

# compare RUNNER ROUNDS UNIT KIND EVENTS PAPI_EVENTS: RUNNER takes a shell command.
compare() {
	local round i papi_problem
	local labels=("tally_counters_read()" "grouped read(), unchecked" "region, unmeasured" "region")
	local commands=("reads library $5" "reads bare $4" "reads region"
		"PERFTALLY_REGIONS=$5 PERFTALLY_REGIONS_OUTPUT=/dev/null reads region")
	if papi_problem=$("$1" "reads-papi ${6/,/ }" 2>&1 >/dev/null); then
		labels+=("PAPI_read()" "PAPI_hl_region_begin() and _end()")
		commands+=("reads-papi ${6/,/ }" "PAPI_EVENTS=$6 reads-papi")
	fi
	rm -f times-*
	for ((round = 0; round < $2; round++)); do
		for i in "${!commands[@]}"; do
			"$1" "${commands[i]}" | sed -n 1p >>"times-$i"
		done
	done
	printf '\n| Call | %s | Relative |\n|---|--:|--:|\n' "$3"
	for i in "${!commands[@]}"; do
		awk -v label="${labels[i]}" -v own="$(median <"times-$i")" -v ours="$(median <times-0)" \
			'BEGIN { printf "| %s | %.1f | %.2fx |\n", label, own, own / ours }'
	done
	[[ ! $papi_problem ]] || printf '\nPAPI does not count here (%s).\n' "$papi_problem"
}

on_host() {
	PATH=$BUILD/bench:$PATH sh -c "$1"
}

# The bare group and PAPI count on only the first kind of core.
on_first_cpu() {
	lab "taskset -p 1 \$\$ >/dev/null; $1"
}

hardware=(hardware "instructions:u,cycles:u" "perf::INSTRUCTIONS,perf::CYCLES")

section "The library, on software events" "A read of two events, and the begin and end of a region."
compare on_host "${BENCH_ROUNDS:-15}" Nanoseconds software page-faults:u,minor-faults:u \
	perf::PAGE-FAULTS,perf::MINOR-FAULTS

section "The library, on a PMU" "The same with instructions and cycles."
if has_pmu; then
	compare on_host "${BENCH_ROUNDS:-15}" Nanoseconds "${hardware[@]}"
else
	(skip "this machine has no hardware counters")
fi

# shellcheck source=tests/lab/lab.bash
source "$source_root/tests/lab/lab.bash"
papi=$("$source_root/scripts/fetch-packages" arm64 papi)
libraries=$("$source_root/scripts/fetch-packages" arm64 libraries)
aarch64-linux-gnu-gcc -O2 -static -I"$papi/include" "$source_root/bench/reads-papi.c" \
	"$papi/libpapi.a" "$libraries/lib/libpfm.a" -o reads-papi 2>log || die "$(<log)"
trap lab_stop EXIT
LAB_OPTIONS=kpti=1 lab_start single 6.12
lab_put reads-papi
lab_put "$source_root/build/arm64/bench/reads"
for access in 1 0; do
	section "The library in the lab, with perf_user_access=$access" \
		"Instructions and cycles on Linux 6.12. The figures include the kernel's instructions."
	lab "sysctl -qw kernel.perf_event_paranoid=2 kernel.perf_user_access=$access"
	compare lab 1 Instructions "${hardware[@]}"
done
lab_stop

"${CC:-cc}" -O2 -static "$source_root/bench/reads-papi.c" -lpapi -lpfm -o reads-papi 2>log || die "$(<log)"
for machine in sapphire alderlake icelake-guest; do
	unit=Instructions note="The figures include the kernel's instructions."
	[[ $machine != *-guest ]] ||
		unit=Nanoseconds note="An instruction takes 1 ns, and each access to a counter traps for 2 µs."
	section "The library in the lab, on $machine" "Instructions and cycles on Linux 6.12. $note"
	lab_start "$machine" 6.12
	lab_put reads-papi
	lab_put "$BUILD/bench/reads"
	lab "sysctl -qw kernel.perf_event_paranoid=2"
	compare on_first_cpu 1 $unit "${hardware[@]}"
	lab_stop
done
