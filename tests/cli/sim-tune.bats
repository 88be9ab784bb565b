#!/usr/bin/env bats
# tune on folders that stand for machines. Only the simulator runs here, so the real settings are
# out of reach; signals and several tuners at once are tested in the lab.
# shellcheck disable=SC2154

load sim

CPU=sys/devices/system/cpu
THP=sys/kernel/mm/transparent_hugepage/enabled

setup() {
	((EUID == 0)) || skip "only root can have a journal"
	cd "$BATS_TEST_TMPDIR" || return
	unset SUDO_USER
}

# put TEXT FILE...
put() {
	local file
	for file in "${@:2}"; do
		mkdir -p "${file%/*}" && echo "$1" >"$file"
	done
}

enter() {
	cd "$1" && mkdir -p run && export PERFTALLY_SIM_MACHINE=$PWD PERFTALLY_SIM=
}

# model NAME: a private copy, with two cpufreq policies and the other files that tune writes.
model() {
	"$SIM_BUILD/sim-machine" "$1" "$BATS_TEST_TMPDIR/$1"
	enter "$BATS_TEST_TMPDIR/$1"
	local policy=("$CPU"/cpufreq/policy{0,1})
	put 0 "${policy[0]}/affected_cpus" $CPU/intel_pstate/no_turbo
	put "1 2" "${policy[1]}/affected_cpus"
	put powersave "${policy[@]/%//scaling_governor}"
	put "performance powersave" "${policy[@]/%//scaling_available_governors}"
	put 400000 "${policy[@]/%//cpuinfo_min_freq}"
	put 4000000 "${policy[@]/%//cpuinfo_max_freq}"
	put 800000 "${policy[@]/%//scaling_min_freq}"
	put 3000000 "${policy[@]/%//scaling_max_freq}"
	put 2 proc/sys/kernel/randomize_va_space
	put 1 proc/sys/kernel/nmi_watchdog
}

# captured NAME: a real machine's files.
captured() {
	[[ -f ${PERFTALLY_CORPUS-}/topology/$1.tar.gz ]] || skip "PERFTALLY_CORPUS is not set"
	mkdir "$BATS_TEST_TMPDIR/$1"
	tar -xzf "$PERFTALLY_CORPUS/topology/$1.tar.gz" -C "$BATS_TEST_TMPDIR/$1" --strip-components=1
	enter "$BATS_TEST_TMPDIR/$1"
}

tune() {
	run "$1" perftally_sim tune "${@:2}"
}

# changes SETTING...: what would be written, as "cpu4/online=0 ...".
changes() {
	perftally_sim tune set --dry-run --format json "$@" |
		jq -r '[.changes[] | (.file | split("/")[-2:] | join("/")) + "=" + .to] | join(" ")'
}

snapshot() {
	grep -r '' proc/sys $CPU/{cpufreq,smt,intel_pstate,cpu*/online} run | sort
}

@test "set stays through runs and further sets, and restore brings back the first values" {
	model icelake
	before=$(snapshot)
	tune -0 set quiet paranoid=1 frequency=2GHz other-sockets=off
	tuned=$(snapshot)
	[[ $(cat $CPU/{smt/control,intel_pstate/no_turbo,cpufreq/policy1/scaling_governor} | xargs) == "off 1 performance" ]]
	[[ $(cat proc/sys/kernel/{randomize_va_space,nmi_watchdog,perf_event_paranoid} | xargs) == "0 0 1" ]]
	[[ $(stat -c %a run/perftally.journal) == 600 ]]
	tune -7 run paranoid=-1 smt=on -- work time=1ms exit=7
	[[ $output == *"paranoid=1, from 'tune set', is suspended"* && $(snapshot) == "$tuned" ]]
	tune -0 set paranoid=0
	tune -0 status --format json
	holds '.settings[] | select(.name == "paranoid") | .value == "0" and (.remark | test("restore"))'
	holds '.settings[] | select(.name == "frequency") | .value == "2000MHz"'
	holds '.settings[] | select(.name == "devfreq") | .value == null and .status == "unsupported"'
	tune -0 restore --dry-run
	[[ $output == *"to put back"* && $(<proc/sys/kernel/perf_event_paranoid) == 0 ]]
	tune -0 restore
	[[ $(snapshot) == "$before" ]]
	tune -0 restore
	[[ $output == *"nothing to put back"* ]]
}

@test "changes come in an order that the kernel accepts" {
	model skylake
	[[ $(changes frequency=3.5GHz) == "policy0/scaling_max_freq=3500000 policy0/scaling_min_freq=3500000 "* ]]
	[[ $(changes frequency=500mhz) == "policy0/scaling_min_freq=500000 policy0/scaling_max_freq=500000 "* ]]
	[[ $(changes smt=off turbo=off governor=performance) == *governor=performance\ *no_turbo=1\ smt/control=off ]]
	put off $CPU/smt/control
	[[ $(changes governor=performance smt=on) == "smt/control=on policy0/"* ]]
	[[ ! -e run/perftally.journal ]]
}

@test "what a change disturbs is put back too" {
	model skylake
	put 0 $CPU/cpu3/online
	put 0-2 $CPU/online
	put balance_power $CPU/cpufreq/policy0/energy_performance_preference
	before=$(snapshot)
	tune -0 set quiet
	# As the kernel would.
	put 1 $CPU/cpu3/online
	put performance $CPU/cpufreq/policy0/energy_performance_preference
	put 2000000 $CPU/cpufreq/policy0/scaling_max_freq
	tune -0 restore
	[[ $(snapshot) == "$before" ]]
}

@test "E-cores are those that sysfs names, wherever they are" {
	model alderlake
	[[ $(changes e-cores=off) == "cpu4/online=0 cpu5/online=0 cpu6/online=0 cpu7/online=0" ]]
	put 1,6 sys/bus/event_source/devices/cpu_atom/cpus
	[[ $(changes e-cores=off) == "cpu1/online=0 cpu6/online=0" ]]
	rm $CPU/cpu1/online
	tune -125 set e-cores=off
	[[ $output == *"cannot take CPU 1 offline"* && $(<$CPU/cpu6/online) == 1 ]]
}

@test "real machines: little cores, sockets, boost and base frequencies" {
	captured arm-hybrid-dgx-gb10
	[[ $(changes e-cores=off) == "$(echo cpu{{0..4},{10..14}}/online=0)" ]]
	[[ $(changes turbo=on) == cpufreq/boost=1 ]]
	tune -125 set frequency=3.5GHz
	[[ $output == *"runs at 338 to 2808 MHz"* ]]
	[[ $(changes frequency=3.5GHz e-cores=off) == policy5/* ]]
	captured intel-2socket
	others=$(grep -L '^0$' $CPU/cpu*/topology/physical_package_id | wc -l)
	((others > 0 && $(changes other-sockets=off | wc -w) == others))
	captured intel-hybrid-6p8e
	[[ $(changes frequency=base) == policy0/scaling_max_freq=1900000*policy19/scaling_min_freq=1400000 ]]
}

@test "huge pages, user access and prefetchers keep their exact old values" {
	model skylake
	put "always [madvise] never" $THP
	put 2 sys/bus/event_source/devices/cpu/rdpmc
	tune -125 set prefetchers=off
	[[ $output == *"modprobe msr"* ]]
	for cpu in 0 1 2 3; do
		mkdir -p dev/cpu/$cpu
		printf '\x22\0\0\0\0\0\0\0' | dd of=dev/cpu/$cpu/msr bs=1 seek=$((0x1a4)) status=none
	done
	values() {
		{ cat $THP sys/bus/event_source/devices/cpu/rdpmc && od -An -tx1 -j $((0x1a4)) -N1 dev/cpu/3/msr; } | xargs
	}
	[[ ! $(changes user-access=on hugepages=madvise) ]]
	tune -0 set hugepages=never user-access=off prefetchers=off
	[[ $(values) == "never 0 2f" ]]
	tune -0 restore
	[[ $(values) == "madvise 2 22" ]]
	sed -i 's/^model\t*:.*/model\t\t: 87/' proc/cpuinfo
	tune -125 set prefetchers=off
	[[ $output == *"no switch is documented"* && $(values) == "madvise 2 22" ]]
}

@test "a wrong call changes nothing, and says why" {
	model skylake
	before=$(snapshot)
	while IFS=: read -r expected message words; do
		# shellcheck disable=SC2086
		tune "-$expected" $words
		[[ $output == *"$message"* && $(snapshot) == "$before" ]]
	done <<-END
		125:did you mean turbo:set paranoid=0 trubo=off
		125:smt=off|on:set paranoid=0 smt=maybe
		125:needs a value:set smt
		125:both off and on:set smt=off smt=on
		125:one of:set paranoid=0 governor=fast
		125:is no frequency:set paranoid=0 frequency=2400
		125:400 to 4000 MHz:set paranoid=0 frequency=5GHz
		125:only one kind of core:set paranoid=0 e-cores=off
		125:after '--':run smt=off work
		125:only set and run:restore smt=off
		127:cannot run:run smt=off -- nothing
	END
}

@test "quiet skips what the machine lacks, says so, and does the rest" {
	model neoverse
	rm -r $CPU/{cpufreq,intel_pstate}
	tune -0 set quiet nmi-watchdog=on
	[[ $output == *"skipped governor=performance: this kernel sets no frequency"* && $output == *"skipped turbo=off"* ]]
	[[ $(cat proc/sys/kernel/{randomize_va_space,nmi_watchdog} | xargs) == "0 1" ]]
}

@test "wherever a file fails, set does all or nothing" {
	model skylake
	before=$(snapshot) undone=0
	words=(paranoid=0 nmi-watchdog=off smt=off)
	PERFTALLY_SIM="log file=$BATS_TEST_TMPDIR/log" tune -0 set "${words[@]}"
	tune -0 restore
	calls=$(awk '$1 == "file" { print $2 }' "$BATS_TEST_TMPDIR/log")
	for ((nth = 1; nth <= calls; nth++)); do
		if said=$(PERFTALLY_SIM="fail call=file nth=$nth errno=EBUSY" perftally_sim tune set "${words[@]}" 2>&1); then
			[[ $(cat proc/sys/kernel/{perf_event_paranoid,nmi_watchdog} $CPU/smt/control | xargs) == "0 0 off" ]]
			perftally_sim tune restore >/dev/null
		fi
		[[ $said != *"were undone"* ]] || undone=$((undone + 1))
		[[ $(snapshot) == "$before" ]]
	done
	((undone >= 3))
}

@test "a value that cannot be put back stays in the journal, and the others go back" {
	model skylake
	before=$(snapshot)
	tune -0 set paranoid=0 smt=off
	mv $CPU/smt away
	tune -125 restore
	[[ $output == *"cannot put on back in /$CPU/smt/control"* && $(<proc/sys/kernel/perf_event_paranoid) == 2 ]]
	tune -0 status
	[[ $output == *"not yet back"* ]]
	mv away $CPU/smt
	tune -0 restore
	[[ $(snapshot) == "$before" ]]
}

@test "a governor waits for a CPU that somebody else keeps offline" {
	model skylake
	before=$(snapshot)
	tune -0 set governor=performance
	tune -0 set smt=off
	# As if the first had been a run, and had ended now.
	sed -i '/\tgovernor\t/s/^L/H/' run/perftally.journal
	mv $CPU/cpufreq/policy1 away
	tune -0 run paranoid=0 -- work time=1ms
	[[ $output == *"governor cannot be put back until"* ]]
	[[ $(<$CPU/cpufreq/policy0/scaling_governor) == powersave ]]
	mv away $CPU/cpufreq/policy1
	tune -0 restore
	[[ $(snapshot) == "$before" ]]
}

@test "the journal must be root's, and can name only settings' files" {
	model skylake
	put safe etc/file sys/governor
	mkdir -p sys/class/devfreq
	for path in /etc/file /sys/class/devfreq/../../governor /$CPU/../../../../etc/file; do
		printf 'L\t1\t1\tx\tx\ton\t%s\told\tnew\n' "$path" >run/perftally.journal
		tune -125 restore
		[[ $output == *"names no setting's file"* && $(cat etc/file sys/governor | xargs) == "safe safe" ]]
	done
	printf 'H\t1\t1\tparanoid\tparanoid\t0\t/proc/sys/kernel/perf_event_paranoid\t' >run/perftally.journal
	tune -0 restore
	[[ ! -s run/perftally.journal && $(<proc/sys/kernel/perf_event_paranoid) == 2 ]]
	chmod 666 run/perftally.journal
	tune -125 set paranoid=0
	[[ $output == *"not a file of root's alone"* ]]
	ln -sf ../etc/file run/perftally.journal
	tune -125 set paranoid=0
	[[ $(cat etc/file proc/sys/kernel/perf_event_paranoid | xargs) == "safe 2" ]]
}

@test "bench --tune writes no setting for a call that is wrong" {
	model skylake
	touch -d 2001-01-01 $CPU/intel_pstate/no_turbo
	run -125 perftally_sim bench --tune --prepare a --prepare b --prepare c 'work time=1ms' 'work time=2ms'
	[[ $output == *prepare* && $(date -r $CPU/intel_pstate/no_turbo +%Y) == 2001 ]]
}

@test "bench --tune records its settings, and warns of a baseline that had others" {
	model skylake
	before=$(snapshot)
	run -0 perftally_sim bench -r 2 --tune --save saved.json --format json 'work time=1ms'
	holds '.tuned == "aslr=off nmi-watchdog=off governor=performance turbo=off smt=off"'
	run -0 perftally_sim bench -r 2 --tune=smt=off,paranoid=0 --baseline saved.json 'work time=1ms'
	[[ $output == *"tuned with aslr=off"*"these with paranoid=0 smt=off"* && $(snapshot) == "$before" ]]
}
