# The x86 lab's machines, for boot-guest: MODEL; MODEL-smp with two cores; MODEL-smt with one core
# of two threads; MODEL-numa with two sockets, each a node; MODEL-snc with two nodes in each.
# shellcheck shell=bash disable=SC2034,SC2154

# Our programs are the host's own build, so they come with the host's libraries.
add_libraries() {
	{ ldd "$root"/bin/* 2>/dev/null || true; } | sed -n 's|.*[[:space:]]\(/[^ ]*\) (0x.*|\1|p' |
		sort -u | xargs -rd '\n' cp -L --parents -t "$root"
	mkdir -p "$root/lib"
	add_bare "${CC:-cc}" "$build/lib/libperftally.so.0" lib/libperftally.so.0
}

# add_nodes COUNT: makes each CPU a NUMA node, with its share of the memory.
add_nodes() {
	local node
	for ((node = 0; node < $1; node++)); do
		qemu+=(-object "memory-backend-ram,id=memory$node,size=$((1024 / $1))M"
			-numa "node,memdev=memory$node,cpus=$node")
	done
}

assemble_x86() {
	local model=${machine%-@(smp|smt|numa|snc)} sockets=1 cores=1 threads=1 devices=() cpu built
	local intel=vendor=GenuineIntel,level=0x1c,family=6,hypervisor=off
	local amd=vendor=AuthenticAMD,xlevel=0x80000022,hypervisor=off
	architecture=amd64 build=${LAB_BUILD:-$source_root/build}
	kernel_options="console=ttyS0 mitigations=off tsc=reliable tsc_early_khz=1000000 no_timer_check"
	needless+=,tracer_init_tracefs,trace_eval_init
	case ${machine#"$model"} in
	-smp) cores=2 ;;
	-smt) threads=2 ;;
	-numa) sockets=2 ;;
	-snc) sockets=2 cores=2 ;;
	esac
	case $model in
	skylake) cpu=$intel,model=85,stepping=4 devices=(-device lab-capid) ;;
	icelake) cpu=$intel,model=106,stepping=6 ;;
	icelake-guest) cpu=${intel/=off/=on},model=106,stepping=6 kernel_options+=" nmi_watchdog=0" ;;
	sapphire) cpu=$intel,model=143,stepping=8 ;;
	alderlake) cpu=$intel,model=151,stepping=2 cores=2 threads=1 ;;
	zen2) cpu=$amd,family=23,model=49 ;;
	zen4) cpu=$amd,family=25,model=17 ;;
	zen5) cpu=$amd,family=26,model=2 ;;
	*) die "unknown machine '$machine': see tests/lab/README.md" ;;
	esac
	[[ $(uname -m) == x86_64 ]] || die "$machine needs an x86-64 host"
	export LAB_CORE=$model LAB_PMU=$build/tests/lab/x86/pmu/pmu.so
	[[ $LAB_PMU -nt $lab/x86/emulator.h ]] || die "$LAB_PMU is missing or old: run make"
	built=$("$lab/x86/build-qemu")
	# Without rdrand, the first to want random bytes waits for a second of timer jitter.
	qemu=("$built/qemu-system-x86_64" -L /usr/share/seabios -L /usr/share/qemu -machine pc
		-cpu "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdtscp,+arat,+rdrand,$cpu"
		-smp "sockets=$sockets,cores=$cores,threads=$threads" "${devices[@]}")
	((sockets == 1)) || add_nodes $((sockets * cores))

	add_programs "${CC:-cc}" "$build/perftally-static"
	cp "$build/perftally.catalog" "$root/bin"
	add_libraries
	add_package gzip
	built=$(fetch "kernel-$kernel")
	install -D -t "$root/lib/modules" "$built"/*.ko
}
