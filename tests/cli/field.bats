#!/usr/bin/env bats
# Ordinary programs, built as their users build them. Each has one cause, on the lines marked CAUSE,
# and the first finding of its profile must name one of those.
# shellcheck disable=SC2016,SC2034,SC2154

load common

FIELD=$(realpath "$BATS_TEST_DIRNAME/../field")
WORK='hot-.*|allocation|page-faults|bottleneck|mispredicts|slow-loads'

first_finding() {
	needs_kernel_counting
	run -0 --separate-stderr perftally profile -q --format json --once -o profile -- "$@" </dev/null
	stderr=$output
	jq -c '.findings[:3][] | { kind, share, function, file, line, doubt }' <<<"$stderr"
}

# blames SOURCE KINDS COMMAND...
blames() {
	first_finding "${@:3}"
	holds ".findings[0].kind | test(\"^($2)\$\")" ".findings[0].file // \"\" | endswith(\"$1\")" \
		".findings[0].line | IN($(grep -n CAUSE "$FIELD/$1" | cut -d: -f1 | paste -sd,))"
}

# compiled SOURCE KINDS COMPILER OPTION...
compiled() {
	command -v "$3" >/dev/null || skip "$3 is not installed"
	cp "$FIELD/$1" .
	GOCACHE=$PLAYGROUND/go "${@:3}" -o program "$1"
	blames "$1" "$2" ./program
}

# interpreted SOURCE KINDS INTERPRETER
interpreted() {
	command -v "$3" >/dev/null || skip "$3 is not installed"
	cp "$FIELD/$1" .
	blames "$1" "$2" "$3" "$1"
}

# on_jvm CLASS KINDS
on_jvm() {
	command -v javac >/dev/null || skip "javac is not installed"
	cp "$FIELD/$1.java" .
	javac -g -Xlint -Werror "$1.java"
	blames "$1.java" "$2" java "$1"
}

@test "C, -O0: a search that calls strcmp" {
	compiled symbols.c "$WORK" gcc -g
}

@test "C, -O2: an inlined loop down a matrix's columns" {
	compiled columns.c "$WORK" gcc -g -O2
}

@test "C, with frame pointers: a write for each byte" {
	compiled journal.c system-calls gcc -g -O2 -fno-omit-frame-pointer
}

@test "C, static: a few long waits among many short ones" {
	compiled backoff.c waiting gcc -g -O2 -static
}

@test "C: a lock that is held over a sleep" {
	compiled shared-cache.c lock-contention gcc -g -O2 -pthread
}

@test "C with OpenMP: one block has the work" {
	compiled rows.c imbalance gcc -g -O2 -fopenmp
}

@test "C++, -O2: erasing a vector's first element" {
	compiled jobs.cpp "$WORK" g++ -g -O2
}

@test "C++, -O0: a flush for each row" {
	compiled table.cpp system-calls g++ -g
}

@test "C++ by clang, with frame pointers: an allocation for each event" {
	compiled events.cpp allocation clang++ -g -O2 -fno-omit-frame-pointer
}

@test "C++: threads with unequal shards" {
	compiled shards.cpp imbalance g++ -g -O2 -pthread
	# All ten rounds count, also those whose small shards were done between two samples.
	stderr=$(<profile/waits.json)
	holds '.team[0].work > 0.6 * .working'
}

@test "Rust, optimised: a search of a list" {
	compiled visited.rs "$WORK" rustc --edition 2021 -D warnings -g -O
}

@test "Rust, unoptimised: a lock that is held over a sleep" {
	compiled ledger.rs lock-contention rustc --edition 2021 -D warnings -g
}

@test "Go: adding to a string" {
	compiled page.go "$WORK" go build
}

@test "Go, stripped: compiling a pattern again and again" {
	compiled addresses.go "$WORK" go build -ldflags='-s -w'
}

@test "node: a search of an array" {
	interpreted orders.js "$WORK" node
}

@test "Java: a linked list by index" {
	on_jvm Ranks "$WORK"
}

@test "Python: sorting again and again" {
	needs_python_with_trampolines
	interpreted medians.py "$WORK" "$python"
}

@test "Python: a sleep for each page" {
	needs_python_with_trampolines
	interpreted crawl.py waiting "$python"
}

@test "C, with frame pointers: a table that is made for each packet" {
	compiled firmware.c "$WORK" gcc -g -O2 -fno-omit-frame-pointer
}

@test "C, -O0: strcat on a growing text" {
	compiled inserts.c "$WORK" gcc -g -O0 -fno-omit-frame-pointer
}

@test "C, -O0: each reply is awaited before the next request" {
	compiled plotter.c waiting gcc -g -O0 -pthread
}

@test "C: one thread's zone has most of the items" {
	compiled stars.c imbalance gcc -g -O2 -pthread
}

@test "C++, -O0: a binary search that walks a set" {
	compiled parking.cpp "$WORK" g++ -std=c++11 -g -O0
}

@test "C++ by clang: a search under a lock" {
	compiled spelling.cpp lock-contention clang++ -std=c++11 -g -O2 -pthread -fno-omit-frame-pointer
}

@test "C++, -O2: a reserve that makes a vector grow by little" {
	compiled terrain.cpp "$WORK" g++ -std=c++11 -g -O2
}

@test "Rust, unoptimised: each batch waits out its timeout" {
	compiled labels.rs waiting rustc --edition 2021 -D warnings -g
}

@test "Rust, with frame pointers: reads without a buffer" {
	compiled loudness.rs system-calls rustc --edition 2021 -D warnings -g -O -C force-frame-pointers=yes
}

@test "Rust, optimised: characters by index" {
	compiled wrap.rs "$WORK" rustc --edition 2021 -D warnings -g -O
}

@test "Go: a new compressor for each message" {
	compiled beacons.go "$WORK" go build
}

@test "Go: one worker has all the long tasks" {
	compiled premiums.go "imbalance|$WORK" go build
}

@test "node: a new formatter for each date" {
	interpreted boarding.js "$WORK" node
}

@test "node: a file is opened for each line" {
	interpreted tracks.js system-calls node
}

@test "Java: a lock that is held over a slow call" {
	on_jvm Checkout lock-contention
}

@test "Java: a playlist that is a linked list" {
	on_jvm Playlist "$WORK"
}

@test "Python: each result is awaited before the next task" {
	needs_python_with_trampolines
	interpreted reminders.py waiting "$python"
}

@test "Python: a deep copy for each trial" {
	needs_python_with_trampolines
	interpreted seating.py "$WORK" "$python"
}

@test "Debian's xz chases pointers through its tree of matches" {
	# With fewer, a server's caches hold the tree, and the chase hardly waits.
	seq 600000 | awk '{ print $1 * 7919 % 600011 * 104729 % 1000003 }' >numbers
	first_finding xz -k -T1 numbers
	holds '.findings[0].module | startswith("liblzma")'
	stderr=$(<profile/loops.json)
	holds '.loops[0].limit == "loads"'
}

@test "Debian's sqlite3 scans a table that has no index" {
	command -v sqlite3 >/dev/null || skip "sqlite3 is not installed"
	first_finding sqlite3 :memory: 'create table t as select value as a from generate_series(1, 3000);
		select count(*) from t as x where exists (select 1 from t as y where y.a + 0 = x.a * 2)'
	holds '.findings[0] | .function == "sqlite3VdbeExec" and (.module | startswith("libsqlite3"))'
}

@test "Debian's redis under load spends its time on a slow command, and not in waiting for clients" {
	needs_kernel_counting
	command -v redis-benchmark >/dev/null || skip "redis-tools is not installed"
	# Debian's server is this program under another name.
	ln -s "$(command -v redis-check-rdb)" redis-server
	./redis-server --port 0 --unixsocket socket --save '' >/dev/null 3>&- &
	local server=$!
	ends_with_test "$server"
	eventually redis-cli -s socket ping
	redis-cli -s socket eval 'for i = 1, 3000 do redis.call("set", ("key:"):rep(50) .. i, i) end' 0
	run -0 --separate-stderr perftally profile -q --format json -o profile -p "$server" -- \
		redis-benchmark -s socket -q -c 4 -n 150 keys '*nowhere*'
	stderr=$output
	holds '.findings[0] | .function | startswith("stringmatchlen")'
}
