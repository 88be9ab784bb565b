# The Arm lab's machines, for boot-guest.
# shellcheck shell=bash disable=SC2034,SC2154

check_qemu() {
	local version
	version=$(qemu-system-aarch64 --version) || die "QEMU is missing: run scripts/setup lab"
	[[ $version =~ version\ ([0-9]+)\.([0-9]+) ]] || return 0
	# Older ones have four counters, and no semihosting from user space.
	((BASH_REMATCH[1] * 100 + BASH_REMATCH[2] >= 702)) || die "the lab needs QEMU 7.2 or later"
}

assemble_arm() {
	architecture=arm64 build=${LAB_BUILD:-$source_root/build/arm64}
	# With page-table isolation, QEMU forgets all its translations of addresses at each system call.
	kernel_options="console=ttyAMA0 kpti=0"
	qemu=(qemu-system-aarch64 -semihosting-config "enable=on,target=native,userspace=on")
	case $machine in
	single) qemu+=(-machine virt -cpu neoverse-n1 -smp 1) ;;
	smp) qemu+=(-machine virt -cpu neoverse-n1 -smp 2) ;;
	hybrid)
		dtc -o "$folder/hybrid.dtb" "$lab/arm/hybrid.dts"
		qemu+=(-machine "virt,gic-version=3" -cpu cortex-a72 -smp 2 -dtb hybrid.dtb)
		;;
	esac
	check_qemu
	add_programs aarch64-linux-gnu-gcc "$build/perftally"
}
