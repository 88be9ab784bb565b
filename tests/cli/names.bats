#!/usr/bin/env bats
# Names and lines that are not in a binary's plain sections, and advice where there are none.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154

load common

SOURCE=$BATS_TEST_DIRNAME/../workloads/callers.c
LOOK_UP=$(realpath "${BUILD:-$BATS_TEST_DIRNAME/../../build}")/tests/unit/look-up
REAL_HOME=$HOME

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$PWD GOCACHE=$BATS_FILE_TMPDIR/go no_proxy=127.0.0.1
}

# build [FLAG]...: leaves the file `whole`, and a stripped copy as `program`.
build() {
	cc -O2 -g -Wl,--build-id "$@" "$SOURCE" -o whole
	strip whole -o program
}

# address_of FUNCTION: in `whole`, where that is also its offset.
address_of() {
	echo $((0x$(nm whole | awk -v name="$1" '$3 == name { print $1 }')))
}

# forge [PATH]: a recording of `work`, in the binary that is now at that path.
forge() {
	jq -n --arg path "${1:-$PWD/program}" --argjson at "$(address_of work)" \
		'[{binary: $path, stack: [$at + 4], count: 200}]' |
		"$BATS_TEST_DIRNAME/forge-recording" perf.data
}

# record [OPTION]...: leaves no copy in the cache.
record() {
	needs_counting
	perftally record -q -N -e cpu-clock:u -F 10000 "$@" ./program 4000000 >printed
}

has_name() {
	reported 0 report "$@"
	holds 'any(.functions[]; .name == "work")' 'says("no names.*/program") | not'
}

has_lines() {
	reported 0 report --sort line "$@"
	holds 'any(.rows[]; .file // "" | endswith("/callers.c"))' 'says("no source lines.*/program") | not'
}

# advises PATTERN [OPTION]...: of the names of the forged recording.
advises() {
	reported 0 report "${@:2}"
	holds "warns(\"no names for 100% .*$1\")"
}

# code_addresses FILE STEP: spread over each function.
code_addresses() {
	nm -S -t d "$1" | awk -v step="$2" '
		$3 ~ /^[tT]$/ { for (at = 0; at < $2 + 0; at += step) printf "%x\n", $1 + at }'
}

# damage FILE SECTION OFFSET
damage() {
	local start
	start=$(readelf -SW "$1" | sed -n "s/.* \\$2  *[A-Z]*  *[0-9a-f]* \\([0-9a-f]*\\) .*/\\1/p")
	printf '\377\377\377\377' | dd of="$1" bs=1 seek=$((0x$start + $3)) conv=notrunc status=none
}

@test "zstd: compressed sections give the same lines as plain ones, in a binary and its debug file" {
	build
	code_addresses whole 3 >addresses
	"$LOOK_UP" whole <addresses >expected
	grep -q 'inlined_spin .*callers.c:[0-9]*	work' expected
	objcopy --compress-debug-sections=zstd whole packed || skip "objcopy has no zstd"
	readelf -tW packed | grep -q ZSTD
	"$LOOK_UP" packed <addresses | diff expected -
	objcopy --only-keep-debug --compress-debug-sections=zstd whole program.debug
	"$LOOK_UP" program <addresses | diff expected -
}

@test "zstd: damage and a missing library cost only the lines, and are told" {
	build
	objcopy --compress-debug-sections=zstd whole packed || skip "objcopy has no zstd"
	for offset in 8 12 24; do # the size, in both of its halves, and the data
		cp packed program
		damage program .debug_info $offset
		forge
		has_name --sort line
		holds 'says("no source lines in .*/program: its compressed debug sections are damaged")'
	done
	cp packed program
	forge
	has_lines
	! ldd /usr/lib/*/libelf.so.1 | grep -q libzstd || skip "this libelf needs libzstd itself"
	without libzstd.so.1
	has_name --sort line
	holds 'says("no source lines.*install the package libzstd1")'
	rm -r hidden
	has_lines
}

# As Fedora's builds do: the symbols that .dynsym lacks, and nothing else.
add_mini_debug_info() {
	comm -13 <(nm -D --defined-only -j whole | sort) <(nm --defined-only -j whole | sort) >kept
	objcopy --only-keep-debug whole mini
	objcopy -S --keep-symbols=kept mini
	xz -f mini
	objcopy --add-section .gnu_debugdata=mini.xz program
}

@test "MiniDebugInfo names all that the whole binary names" {
	build -rdynamic
	code_addresses whole 1000 >addresses
	"$LOOK_UP" whole <addresses | sed 's/.*\t//; s/ .*//' >expected
	"$LOOK_UP" program <addresses | grep -q unknown
	add_mini_debug_info
	"$LOOK_UP" program <addresses | sed 's/ .*//' | diff expected -
	grep -qx main expected
	forge
	has_name
}

@test "MiniDebugInfo: damage and a missing library are told" {
	build
	add_mini_debug_info
	cp program intact
	damage program .gnu_debugdata 100
	forge
	advises "its MiniDebugInfo is damaged"
	head -c 300 mini.xz >short.xz
	objcopy --update-section .gnu_debugdata=short.xz intact program
	forge
	advises "its MiniDebugInfo is damaged"
	cp intact program
	forge
	without liblzma.so.5
	reported 0 report
	holds 'warns("liblzma.so.5.*install the package lib")'
	rm -r hidden
	has_name
}

write_go() {
	cat >main.go <<-'EOF'
		package main

		func stir(x uint64) uint64 { return x*31 + 7 }

		func mix(x uint64) uint64 {
			return stir(x) ^ stir(x>>3)
		}

		//go:noinline
		func grind(x uint64) uint64 {
			for i := 0; i < 30000000; i++ {
				x = mix(x)
			}
			return x
		}

		func main() { println(grind(1)) }
	EOF
	cat >c.go <<-'EOF'
		package main

		// __attribute__((noinline)) static void work(int n) { for (volatile int i = 0; i < n; i++); }
		import "C"

		func init() { C.work(30000000) }
	EOF
}

# agrees_with_dwarf: on the runtime's functions. addr2line misnames the innermost inlined call.
agrees_with_dwarf() {
	nm -S whole | grep -E '[0-9a-f] [0-9a-f]+ [tT] (main|runtime)\.[a-zA-Z]+$' | while read -r start size _; do
		printf '%x\n' $((0x$start)) $((0x$start + 0x$size / 3)) $((0x$start + 0x$size * 2 / 3))
	done >addresses
	addr2line -aifp -e whole <addresses |
		awk '{ sub(/^0x[0-9a-f]*: /, NR > 1 ? "\n" : ""); sub(/^ \(inlined by\) /, "\t")
			sub(/ at /, " "); printf "%s", $0 } END { print "" }' |
		sed -E 's/^[^ ]* (.*\t)/\1/; s| \./<| <|' >expected
	(($(grep -c '	' expected) > 100))
	"$LOOK_UP" program <addresses | sed -E 's/^[^ ]* (.*\t)/\1/' | diff expected -
}

@test "Go: a stripped program has the names, lines and inlined calls of its DWARF" {
	write_go
	go build -o whole main.go
	go build -o program -ldflags='-s -w' main.go
	agrees_with_dwarf
	record
	run -0 perftally report --inline --sort function,line --format folded
	[[ $output == *";main.grind main.go:12;main.mix [inlined] main.go:6;main.stir [inlined] main.go:3 "* ]]
	[[ $output != *"no names"* ]]
}

@test "Go: so has one that is position-independent, and one with C from either linker" {
	write_go
	for flags in "-buildmode=pie" c.go "-buildmode=pie -ldflags=-extldflags=-fuse-ld=lld c.go"; do
		[[ $flags != *lld* ]] || type -P ld.lld || skip "there is no lld"
		# shellcheck disable=SC2086
		go build -o whole $flags main.go
		strip whole -o program
		agrees_with_dwarf
	done
}

@test "Go: the layouts of other releases" {
	for version in 16 18 20; do
		cc -nostdlib -static -s -Wl,-e,0 -DVERSION=$version "${SOURCE%/*}/go-table.S" -o program
		printf '%s\n' fff 100f 1010 1020 103f 1040 | "$LOOK_UP" program | tr '\t' ';' | diff - <(
			cat <<-EOF
				[unknown] ?:0
				main.first outer.go:11
				main.outer outer.go:10
				main.inner inner.go:200;main.outer outer.go:11
				main.outer outer.go:12
				[unknown] ?:0
			EOF
		)
	done
}

@test "advice: a Go program's C is named once it is built as told" {
	write_go
	go build -o program -ldflags='-s -w' main.go c.go
	record
	reported 0 report
	holds 'any(.functions[]; .name == "main.grind")' 'says("no names.*/program.*without -s and -w in -ldflags")'
	go build -o program main.go c.go
	record
	has_name
}

@test "advice: one's own program has names and lines once it is built as told" {
	cc -O2 -s "$SOURCE" -o program
	record
	reported 0 report
	holds 'warns("no names.*/program: it is stripped build it without -s, do not strip it")'
	cc -O2 "$SOURCE" -o program
	record
	has_name
	for command in "report --sort line" annotate loops; do
		# shellcheck disable=SC2086
		reported 0 $command
		holds 'says("no source lines in .*/program: it has no debug information build it with -g")'
	done
	cc -O2 -c "$SOURCE" -o part.o
	cc -g part.o -xc - -o program <<<'int unused(void) { return 0; }'
	record
	reported 0 annotate work
	holds 'says("no source lines are known for work compile every file with -g")'
	cc -O2 -g "$SOURCE" -o program
	record
	has_lines
}

@test "advice: so has Rust's" {
	mkdir src
	printf '[package]\nname = "program"\nversion = "0.1.0"\n[profile.release]\nstrip = true\n' >Cargo.toml
	cat >src/main.rs <<-'EOF'
		#[inline(never)]
		fn work() { for i in 0..5000000u64 { unsafe { std::ptr::read_volatile(&i); } } }
		fn main() { for _ in 0..10 { work() } }
	EOF
	ln -s target/release/program program
	HOME=$REAL_HOME cargo build -q --offline --release
	record
	reported 0 report
	holds 'warns("no names.*/program.*debug = true and strip = false in Cargo")'
	sed -i 's/strip = true/debug = true\nstrip = false/' Cargo.toml
	HOME=$REAL_HOME cargo build -q --offline --release
	record
	reported 0 report --sort function,line
	holds 'any(.rows[]; .name == "program::work" and .line)'
}

@test "advice: a debug file is asked for by its name, and a changed binary by --symfs" {
	build
	mkdir elsewhere
	objcopy --only-keep-debug whole elsewhere/program.symbols
	objcopy --add-gnu-debuglink=elsewhere/program.symbols program
	record
	reported 0 report
	holds 'warns("no names.*debug file, program.symbols, beside it")'
	mv elsewhere/program.symbols .
	has_name

	mv whole elsewhere/program
	cc -O1 -Wl,--build-id "$SOURCE" -o program
	reported 0 report
	holds 'warns("has changed.*record again, or put the recorded build in a folder and name that with --symfs")'
	has_name --symfs elsewhere
	record
	has_name
}

# install_debug_file: as a distribution's debug package does, below root/.
install_debug_file() {
	local id
	id=$(readelf -n whole | sed -n 's/.*Build ID: //p')
	mkdir -p "root/usr/lib/debug/.build-id/${id:0:2}"
	objcopy --only-keep-debug whole "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
}

# make_deb NAME FOLDER
make_deb() {
	mkdir -p "$2/DEBIAN"
	printf 'Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: b\n' "$1" \
		>"$2/DEBIAN/control"
	dpkg-deb -Znone --build "$2" "$1.deb" >/dev/null
}

install_deb() {
	mkdir -p root/var/lib/dpkg
	PATH=$PATH:/usr/sbin:/sbin dpkg --root="$PWD/root" --log=/dev/null --force-not-root --install "$1.deb"
}

@test "advice: installing the package that dpkg's lists lead to gives names" {
	build
	install_debug_file
	mv root symbols
	make_deb tool-suite-dbgsym symbols
	install -D program files/usr/bin/program
	make_deb tool-suite files
	install -D program others/usr/share/usr/bin/program
	make_deb program-examples others
	install_deb program-examples
	install_deb tool-suite
	forge /usr/bin/program
	advises "install tool-suite-dbgsym .*DEBUGINFOD_URLS" --symfs root
	install_deb "$(grep -o '[a-z-]*-dbgsym' <<<"$output")"
	has_name --symfs root
	has_lines --symfs root
}

@test "advice: packages by their distribution's rules" {
	build
	install -D program root/usr/lib/program
	forge /usr/lib/program
	advises "install the debug symbols of the package that it came from" --symfs root

	mkdir -p root/var/lib/rpm
	advises 'dnf debuginfo-install ..rpm -qf /usr/lib/program' --symfs root
	install -D /dev/null root/usr/bin/zypper
	advises 'zypper install ..rpm -qf --qf %.NAME.-debuginfo /usr/lib/program' --symfs root

	mkdir -p root/var/lib/pacman/local/gcc-libs-14-1
	printf '%%FILES%%\nusr/\nusr/lib/program\n' >root/var/lib/pacman/local/gcc-libs-14-1/files
	printf '%%NAME%%\ngcc-libs\n\n%%BASE%%\ngcc\n' >root/var/lib/pacman/local/gcc-libs-14-1/desc
	advises "install gcc-debug " --symfs root

	while read -r list package; do
		rm -rf root/var/lib/dpkg
		install -D <(printf '/.\n/lib/program\n') "root/var/lib/dpkg/info/$list.list"
		advises "install ${package}[ ,]" --symfs root
	done <<-EOF
		libc6:$(dpkg --print-architecture) libc6-dbg
		libc6:i386 libc6-dbg:i386
		libc6-i386 libc6-i386-dbgsym
		python3.11-minimal python3.11-dbg
		python3-yaml python3-yaml-dbgsym
		openjdk-17-jre-headless openjdk-17-dbg
	EOF

	rm -r root/var
	build -Xlinker '--package-metadata={"type":"rpm","name":"xz","version":"5.6-1.fc41"}'
	cp program root/usr/lib
	advises "install the debug packages of xz 5.6-1.fc41" --symfs root
	install_debug_file
	has_name --symfs root
}

@test "advice: this system's xz is in the package that dpkg names" {
	needs_counting
	local library package
	library=$(ldd "$(type -P xz)" | awk '/liblzma/ { print $3 }')
	package=$(dpkg-query --search "*/$(basename "$(realpath "$library")")" | cut -d: -f1)
	! dpkg-query --status "$package-dbgsym" &>/dev/null || skip "its symbols are installed"
	seq 50000 | perftally record -q -e cpu-clock:u -F 2000 --call-graph dwarf xz >/dev/null
	reported 0 report
	holds "warns(\"no names.*liblzma.*install $package-dbgsym \")" '.functions[0].caller == "lzma_code"'
}

@test "advice: the C library is named by the package that is advised for it" {
	needs_counting
	dpkg-query --status libc6-dbg &>/dev/null || skip "libc6-dbg is not installed"
	unshare -rm true || skip "cannot make a mount namespace"
	cc -O2 -xc -o program - <<-'EOF'
		#include <stdlib.h>
		int main(void) { for (int i = 0; i < 1000000; i++) { void *volatile p = malloc(5000); free(p); } }
	EOF
	record
	stderr=$(unshare -rm sh -c 'mount -t tmpfs none /usr/lib/debug && perftally report --format json')
	holds 'warns("no names.*/libc.so.6: it is stripped install libc6-dbg,")'
	reported 0 report
	holds 'any(.functions[]; .name == "_int_malloc")' 'says("no names.*/libc.so") | not'
}

@test "code without a name is shown with its nearest named caller" {
	cc -O0 -shared -fPIC -xc -o whole - <<-'EOF'
		static void leaf(void) {}
		static void middle(void) { leaf(); }
		void often(void) { middle(); }
		void seldom(void) { leaf(); }
	EOF
	strip whole -o program
	local name at=()
	for name in leaf middle often seldom; do
		at+=($(($(address_of $name) + 4)))
	done
	jq -n --arg binary "$PWD/program" '$ARGS.positional as [$leaf, $middle, $often, $seldom] |
		[{stack: [$seldom, $often, $middle, $leaf], count: 150}, {stack: [$seldom, $leaf], count: 50}] |
		map(.binary = $binary)' --jsonargs "${at[@]}" | "$BATS_TEST_DIRNAME/forge-recording" perf.data
	reported 0 report
	holds '[.functions[] | select(.caller) | [.caller, .caller_share]] == [["often", 75], ["often", 100]]'
	run -0 perftally report
	[[ $output == *"$(printf '%#x (75%% under often)' "$(address_of leaf)")"* ]]
	[[ $output == *"$(printf '%#x (under often)' "$(address_of middle)")"* ]]
}

# listen silent|slow|full|closed: a server on loopback that misbehaves, and notes its callers in `asked`.
listen() {
	local pid port
	read -r pid port < <(exec python3 -ISuc 'import os, socket, sys, time
server = socket.socket()
server.bind(("127.0.0.1", 0))
mode, callers = sys.argv[1], []
if mode != "closed":
    server.listen(0 if mode == "full" else 8)
if mode == "full":
    callers.append(socket.create_connection(server.getsockname()))
print(os.getpid(), server.getsockname()[1])
while mode in ("silent", "slow"):
    callers.append(server.accept()[0])
    print("asked", file=open("asked", "a"), flush=True)
    try:
        while mode == "slow":
            callers[-1].send(b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n")
            time.sleep(0.2)
    except OSError:
        pass
time.sleep(900)' "$1" 3>&-)
	ends_with_test "$pid"
	export DEBUGINFOD_URLS=http://127.0.0.1:$port
}

# serve SCRIPT: runs it beside Debian's server for served/. That listens on every address, so both
# get a network of their own, with nothing but loopback.
serve() {
	unshare -rn true || skip "cannot make a network namespace"
	unshare -rn bash -ec 'ip link set lo up
		debuginfod -p 8002 -d :memory: -c 1 -t 0 -g 0 -F served &>server.log &
		trap "kill -KILL $!" EXIT
		export DEBUGINFOD_URLS=http://127.0.0.1:8002
		scanned() { [[ $(curl -s $DEBUGINFOD_URLS/metrics | sed -n "s/^scanned_files_total.*file\"} //p") -ge $(ls served | wc -l) &&
			$(curl -s $DEBUGINFOD_URLS/metrics) == *"thread_busy{role=\"scan\"} 0"* ]]; }
		until scanned; do ((SECONDS < 120)); sleep 0.05; done
		eval "$0"' "$1"
}

@test "debuginfod: a debug file with what dwz split off, a missing binary, and a source" {
	mkdir served sources
	cp "$SOURCE" sources
	SOURCE=$PWD/sources/callers.c build
	cc -O1 -g sources/callers.c -o other
	dwz -m served/common -M /nowhere/common whole other
	objcopy --only-keep-debug whole served/program.debug
	record
	reported 0 report
	holds 'warns("it is stripped")'
	mv program served
	# The server has the source at its old place, which is hidden from the client.
	serve 'perftally report --format json --sort function,line >lines.json
		unshare -m sh -c "mount -t tmpfs none sources && perftally annotate work" >annotated'
	stderr=$(<lines.json)
	holds 'any(.rows[]; .name == "work" and (.file // "" | endswith("/callers.c")))' 'says("no names.*/program") | not'
	grep -q 'volatile long i' annotated
	run -1 grep -E 'not found|newer' annotated

	# Its cache serves without it, but is not used unasked.
	listen closed
	has_lines
	unset DEBUGINFOD_URLS
	reported 0 report
	holds 'warns("No such file")'
}

@test "debuginfod: a dead server is told of and waited for once, and a good one then helps" {
	build
	cc -O1 -s -Wl,--build-id "$SOURCE" -o second
	mkdir served
	cp whole served
	jq -n --arg here "$PWD" --argjson at "$(address_of work)" \
		'["program", "second"] | map({binary: "\($here)/\(.)", stack: [$at], count: 100})' |
		"$BATS_TEST_DIRNAME/forge-recording" perf.data
	listen closed
	reported 0 report
	holds 'warns("program: it is stripped, and debuginfod failed: Connection refused.*check DEBUGINFOD_URLS")'
	for mode in silent slow; do
		rm -f asked
		listen $mode
		DEBUGINFOD_TIMEOUT=1 reported 0 report
		holds 'warns("program: .*took too long.*DEBUGINFOD_TIMEOUT")' 'warns("second: .*took too long")'
		eventually test -s asked
		[[ $(<asked) == asked ]]
	done
	serve 'perftally report --format json >names.json'
	stderr=$(<names.json)
	holds 'any(.functions[]; .name == "work")' 'warns("second: it is stripped build")'
}

@test "debuginfod: a server that never lets us connect does not hang a report" {
	build
	forge
	listen full
	DEBUGINFOD_TIMEOUT=1 DEBUGINFOD_MAXTIME=0 run -0 timeout 100 perftally report
	[[ $output == *"debuginfod took too long"* ]]
}

@test "debuginfod: recording never asks, and a missing library is named" {
	build
	listen silent
	record -g
	[[ ! -e asked ]]
	without libdebuginfod.so.1
	reported 0 report
	holds 'warns("it is stripped, and libdebuginfod.so.1 is needed.*install the package libdebuginfod1")'
}
