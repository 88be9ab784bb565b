#!/usr/bin/env bats
# What record keeps while a process lives: its binaries, its JIT's files and its command line.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load common
load ../beside-perf

SOURCE=$BATS_TEST_DIRNAME/../workloads/elusive.c

# Anybody may write here, and has a cache of their own.
setup() {
	mkdir -m 1777 "$PLAYGROUND/$BATS_TEST_NUMBER"
	cd "$PLAYGROUND/$BATS_TEST_NUMBER" || return
	export HOME=$PWD XDG_CACHE_HOME=$PWD/cache
	needs_counting
}

# build FILE [FLAG]...
build() {
	cc -O2 -g -Wl,--build-id "${@:2}" "$SOURCE" -o "$1"
}

# [via=WRAPPER] record [OPTION]... COMMAND...: lets each `meet MET-n` go on, from 1 to $meetings, once
# the recorder has dealt with all before it.
record() {
	rm -f perf.data
	# shellcheck disable=SC2086
	for ((i = 1; i <= ${meetings-1}; i++)); do
		eventually grep -qsaP "\\x00MET-$i\\x00" perf.data
		echo
	done | ${via-} perftally record -e cpu-clock:u -F 4000 --format json --summary summary "$@"
}

# [via=WRAPPER] report [OPTION]...: leaves the JSON for `holds`.
report() {
	# shellcheck disable=SC2086
	stderr=$(${via-} perftally report --format json "$@")
}

# names NAME...: the last report has each of these functions, and nothing unnamed that is hot.
names() {
	for name; do
		holds "any(.functions[]; .name == \"$name\")"
	done
	holds 'all(.functions[]; .name != "[unknown]" or .self < 25)'
}

needs_namespaces() {
	unshare -mpf mount -t tmpfs none /mnt || skip "cannot make namespaces here"
}

# Runs a script with an empty /tmp and pids of its own, in this folder, which may then have no path.
CONTAINED=(unshare -mpf --kill-child sh -ec 'mount -t tmpfs none /tmp; eval "$0"')

# attach PID: records a process that is at its `meet`, and reads from the FIFO `go`, until it ends.
attach() {
	perftally record -q -e cpu-clock:u -F 10000 -p "$1" 3>&- &
	local recorder=$!
	eventually test -s perf.data
	echo >&4
	wait $recorder
}

# start COMMAND...: leaves it at its `meet WAITING`, as $target.
start() {
	mkfifo go
	exec 4<>go
	"$@" <go 3>&- &
	ends_with_test $!
	eventually find_waiting $!
}

find_waiting() {
	for target in "$1" $(cat "/proc/$1/task/$1/children"); do
		[[ $(<"/proc/$target/comm") == WAITING ]] && return
	done
}

@test "a program that only a chroot has keeps its names, with or without a build id" {
	mkdir root
	for id in sha1 none; do
		build root/inner -static -DSTATIC "-Wl,--build-id=$id"
		chroot root /inner || skip "cannot change the root here"
		record -g chroot root /inner meet MET-1 work
		rm root/inner
		report
		names work
		holds 'any(.functions[]; .name == "main" and .total > 50)'
	done
}

@test "a container's program is found through its parent's root, however soon it ends" {
	needs_namespaces
	build inner -DWORK=brief
	build outer
	mkfifo stopped ended
	# The recorder is stopped for all of its life.
	{
		eventually test -e ready
		kill -STOP "$(<recorder)"
		: >stopped
		cat ended
		kill -CONT "$(<recorder)"
	} 3>&- &
	meetings=2 record sh -c 'echo $PPID >recorder; exec "$@"' - "${CONTAINED[@]}" 'mv inner /tmp
		./outer meet MET-1; touch ready; cat stopped; /tmp/inner work; : >ended; ./outer meet MET-2'
	report
	names brief
}

@test "a container's debug file is kept too, and its mounts are not kept busy" {
	needs_namespaces
	build program
	objcopy --only-keep-debug program symbols
	strip program
	record unshare -m sh -ec 'mount -t tmpfs none /mnt; mv program /mnt; mv symbols /mnt/program.debug
		/mnt/program meet MET-1 work; umount /mnt'
	report --sort function,line
	holds 'any(.rows[]; .name == "work" and (.file | endswith("/workload.h")))'
}

@test "programs and libraries that are removed, or only ever in memory, need no privilege" {
	for id in sha1 none; do
		build program "-Wl,--build-id=$id"
		build second "-Wl,--build-id=$id" -DWORK=executed
		build library "-Wl,--build-id=$id" -DWORK=loaded -shared -fPIC
		((EUID)) || chown 65534 program
		via=as-nobody meetings=2 record ./program vanish work load library meet MET-1 \
			become second meet MET-2 work
		rm second library
		[[ ! -e program ]]
		via=as-nobody report
		names work executed loaded
	done
}

@test "each build of a program that is written over during the recording keeps its names" {
	for id in sha1 none; do
		build first "-Wl,--build-id=$id" -DWORK=earlier
		build second "-Wl,--build-id=$id" -DWORK=later
		meetings=2 record sh -c 'cp first program; ./program meet MET-1 work
			cp second program; ./program meet MET-2 work; : >program'
		report
		names earlier later
	done
}

@test "more binaries than there are descriptors for cost no names" {
	build program
	for i in {1..60}; do
		cp /bin/true "true-$i"
	done
	ulimit -n $((50 + 4 * $(nproc --all)))
	record sh -c 'for each in ./true-*; do $each; done; ./program meet MET-1 work'
	report
	names work
	[[ $(<summary) != *"could not be kept"* ]]
}

@test "text that is copied to anonymous memory keeps its names, also if that was before the recording" {
	for flags in -pie -no-pie -Wl,-z,noseparate-code; do
		build program $flags
		meetings=0 record -g ./program remap work
		report
		names work
		holds '.events[0] | .broken_stacks * 10 < .stacks' 'any(.functions[]; .name == "main" and .total > 50)'
		rm -f perf.data go
		start ./program remap meet WAITING work
		attach "$target"
		report
		names work
	done
}

@test "a JIT's map and dump outlive their files and a later process with the pid" {
	build program
	record sh -c 'echo $$ >pid; exec ./program jit mapped map meet MET-1'
	map=/tmp/perf-$(<pid).map
	sed -i s/mapped/successor/ "$map"
	touch -d '+1 minute' "$map"
	report
	names mapped
	mv cache gone
	report
	mkdir -p root/tmp
	mv "$map" root/tmp
	[[ $stderr == *"or after that had ended"* && $stderr != *successor* ]]
	report --symfs root
	names successor

	record ./program jit unmapped dump dumped meet MET-1
	rm jit-*.dump
	report
	names dumped
}

@test "a running JIT's map is kept as it is at the end, also in a container" {
	needs_namespaces
	build program
	start "${CONTAINED[@]}" 'exec ./program jit early map meet WAITING jit late map'
	attach "$target"
	report
	names late
}

@test "a JIT that still runs may write its map anew after the recording, but not add to it" {
	build program
	start ./program jit before map meet WAITING jit before meet MET-1 meet END
	map=/tmp/perf-$target.map
	perftally record -q -e cpu-clock:u -F 10000 -p "$target" sh -c \
		'echo >&4; until grep -q MET-1 "/proc/$0/comm"; do sleep 0.02; done' "$target"
	line=$(<"$map")
	echo "${line/before/added}" >>"$map"
	report
	added=$stderr
	echo "${line/before/anew}" >"$map"
	report
	anew=$stderr
	printf '\n\n' >&4
	wait "$target"
	report
	rm "$map"
	names before
	stderr=$added names before
	stderr=$anew names anew
}

@test "a container's JITs have their own maps, written early or at the end, though they share a pid" {
	needs_namespaces
	build program
	meetings=4 record "${CONTAINED[@]}" 'unshare -pf ./program jit early map meet MET-1
		./program meet MET-2; unshare -pf ./program jit silent meet MET-3
		exec ./program jit late meet MET-4 map'
	report --sort function,process
	holds '[.rows[] | select(.module | startswith("perf-")) | [(.command | split(" ")[2]), .name]] | sort ==
		[["early", "early"], ["late", "late"], ["silent", "[unknown]"]]'
}

@test "a running JIT in a container has its map, unless that is older than it or another user's" {
	needs_namespaces
	build program
	for change in true 'touch -d yesterday' 'chown 65534'; do
		rm -f perf.data go
		start "${CONTAINED[@]}" 'exec ./program jit inside map meet WAITING jit inside'
		$change "/proc/$target/root/tmp/perf-1.map"
		attach "$target"
		report
		holds "any(.functions[]; .name == \"inside\") == (\"$change\" == \"true\")"
		[[ $change == true || $(find . -name '*.map') == "" ]]
		rm -rf cache
	done
}

@test "root takes no link, FIFO, mount or hollow file for the map of another user's JIT" {
	needs_namespaces
	build program
	for change in 'cp real $map' 'ln -s real $map' 'ln real $map' ': >$map; mount --bind real $map' \
		'mkfifo $map' 'cp real $map; truncate -s 1T $map'; do
		rm -rf perf.data go cache
		start "${CONTAINED[@]}" 'exec setpriv --reuid 65534 ./program jit inside map meet WAITING jit inside'
		nsenter -m -t "$target" sh -ec "cd /tmp; map=perf-1.map; cp \$map real; rm \$map; $change"
		attach "$target"
		report
		expected=$([[ $change == 'cp real $map' ]] && echo 1 || echo 0)
		holds "[.functions[] | select(.name == \"inside\")] | length == $expected"
		# The empty file beneath a mount shows again once its container has ended.
		[[ $(find . -name '*.map' -size +0 | wc -l) == "$expected" ]]
	done
}

@test "a dump that has become a link or a FIFO before the recorder sees it is not kept" {
	build program
	for change in 'mv real $dump' 'ln -s real $dump' 'mkfifo $dump'; do
		rm -rf cache jit-*
		meetings=0 record -g -F 100 sh -c 'kill -STOP $PPID; ./program jit unmapped dump dumped
			dump=$(echo jit-*); mv $dump real; eval "$0"; kill -CONT $PPID' "$change"
		[[ $(find cache -name '*.dump' | wc -l) == $([[ $change == mv* ]] && echo 1 || echo 0) ]]
		report
	done
}

@test "a report follows no link of another user's to a map, and its advice gives the names" {
	((!EUID)) || skip "only root can make a link of another user"
	build program
	meetings=0 record -N sh -c 'echo $$ >pid; exec ./program jit unwritten'
	report
	holds 'any(.notes[]; .remedy // "" | test("have the program write that file"))'
	meetings=0 record -N sh -c 'echo $$ >pid; exec ./program jit mapped map'
	map=/tmp/perf-$(<pid).map
	mv "$map" real
	as-nobody ln -s "$PWD/real" "$map"
	report
	refused=$stderr
	mv real "$map"
	report
	rm "$map"
	names mapped
	[[ $refused == *"another user's link"*"put the file itself in the place"* && $refused != *'"mapped"'* ]]
}

@test "a binary or a dump with a terabyte of holes is not read, and costs no other its names" {
	build program
	build hollow -DWORK=padded
	truncate -s 1T hollow || skip "this file system has no such files"
	mkfifo go
	exec 4<>go
	{
		eventually grep -qsaP '\x00GROW\x00' perf.data
		truncate -s 1T jit-*.dump
		echo >&4
	} 3>&- &
	meetings=0 record -g sh -c './hollow work; ./program jit unmapped dump dumped meet GROW work <go'
	[[ $(<summary) == *"2 of the binaries could not be kept"*"is too large"* && $(du -sm cache | cut -f1) -lt 64 ]]
	rm program
	report
	holds 'any(.functions[]; .name == "work")' 'any(.notes[]; .text | test("hollow.*File too large"))'
}

@test "without a folder for the cache, record says so, and its advice keeps the names" {
	build program
	HOME='' XDG_CACHE_HOME='' record ./program meet MET-1 work
	[[ $(<summary) == *"could not be kept"*"set XDG_CACHE_HOME to a folder of your own"* ]]
	HOME='' record ./program meet MET-1 work vanish
	[[ $(<summary) != *"could not be kept"* ]]
	HOME='' report
	names work
}

@test "the newest perf passes over the notes on commands, copies and JITs too" {
	folder=$(fetch_newest_perf) || skip "cannot fetch the newest perf"
	"$folder/bin/perf-newest" version || skip "the newest perf does not run here"
	build program -Wl,--build-id=none
	record -g ./program jit unnamed meet MET-1 work
	for perf in perf "$folder/bin/perf-newest"; do
		run -0 --separate-stderr "$perf" script -G --show-mmap-events -F ip,sym
		[[ $output == *//perftally/command* && $output == *//perftally/copy* && $output == *//perftally/jit* ]]
		[[ $(grep -vc PERF_RECORD <<<"$output") == $(jq .samples summary) && $stderr == "" ]]
		run -0 --separate-stderr "$perf" report --stdio -g none --sort dso,symbol
		[[ $output == *program*work* && $output != *perftally/* && $stderr == "" ]]
	done
}

@test "a profile of make -j names the slow file, and no longer once that is split" {
	for i in {100..399}; do
		echo "int f$i(int *p, int n) { int s = 0; while (n--) s += p[n] * $i ^ s >> 3; return s; }"
	done >functions
	head -60 functions | split -l 15 --additional-suffix=.c - quick-
	tail -240 functions >slow.c
	printf 'CFLAGS = -O2\nall: $(patsubst %%.c,%%.o,$(wildcard *.c))\n' >Makefile
	MAKEFLAGS='' reported 0 profile --steps samples -- make -s -j2 CC=gcc
	holds '.findings[0] | .kind == "slow-process" and (.title | endswith("cc1 ... slow.c")) and .share > 50
		and (.command | test("/cc1 .* slow.c .*-O2")) and (.advice | test("split its input"))'
	split -l 15 --additional-suffix=.c slow.c part-
	rm slow.c ./*.o
	MAKEFLAGS='' reported 0 profile --steps samples -- make -s -j2 CC=gcc
	holds 'all(.findings[]; .kind != "slow-process" or .share < 25)'
}

@test "processes are told apart by their command lines, in a form that perf passes over" {
	build cc1
	options=(-quiet -D_FORTIFY_SOURCE=2 -imultiarch x86_64-linux-gnu -mtune=generic -fasynchronous-unwind-tables)
	meetings=2 record sh -c "./cc1 ${options[*]} file slow.c meet MET-1 work work
		./cc1 ${options[*]} file quick.c meet MET-2 work"
	perf inject -b -i perf.data -o injected.data
	for file in perf.data injected.data; do
		report --sort process $file
		holds "[.rows[].command | select(. and startswith(\"./cc1\"))] | sort ==
			[\"./cc1 ${options[*]} file quick.c meet MET-2 work\",
			\"./cc1 ${options[*]} file slow.c meet MET-1 work work\"]"
	done
	run -0 perftally report --sort process
	[[ $output == *" cc1 ..."*" slow.c "* && $output == *" cc1 ..."*" quick.c "* && $output != *FORTIFY* ]]
	run -0 --separate-stderr perf report --stdio --sort dso,symbol
	[[ $output == *cc1*work* && $output$stderr != *perftally/* && $stderr != *order* ]]
}

@test "a command line loses its secrets, and its options before its files if it is too long" {
	build program
	record ./program meet MET-1 work --password hunter2 -DAPI_TOKEN=hunter2 \
		$'db://me:hunter2@host/x\n--key=hunter2' -I/include/{1..999} -c last.c -o last.o work
	run -1 grep -a '//perftally/command[^\x00]\{0,200\}hunter2' perf.data
	report --sort process
	holds '.rows[0].command | startswith("./program meet MET-1 work ... *** ... db://***@host/x ... -I/include/")
		and endswith(" -I/include/999 -c last.c -o last.o work") and length <= 4000'
	record ./program meet MET-1 work -DAPI_TOKEN=hunter2 --user=me
	report --sort process
	holds '.rows[0].command == "./program meet MET-1 work -DAPI_TOKEN=*** --user=me"'
	record ./program meet MET-1 work --passphrase 'two words' '--key=two words' \
		"run --token 'two more words' first; KEY=\"two words\" second"
	report --sort process
	holds '.rows[0].command | endswith(" --passphrase *** --key=*** run --token *** first; KEY=*** second")'
}
