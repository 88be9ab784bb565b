#!/usr/bin/env bats
# Findings about waiting, locks and imbalance, from recordings in which it is known who held up whom.
# shellcheck disable=SC2016,SC2034,SC2154

load common

NAMES='
NAP, JOIN, WAIT = ";c/nanosleep", ";c/pthread_join", ";c/pthread_cond_wait"
LOCK, UNLOCK, BARRIER = ";c/pthread_mutex_lock", ";c/pthread_mutex_unlock", ";c/pthread_barrier_wait"
'

# finds 'KIND FUNCTION:LINE SHARE, ...' <SCRIPT: all the findings; a doubt is a question mark.
finds() {
	local found
	{ echo "$NAMES" && cat; } | python3 -IS "$BATS_TEST_DIRNAME/forge-waits" forged.data
	run -0 --separate-stderr perftally profile --format json --report forged.data
	stderr=$output
	found=$(jq -r '[.findings[] | "\(.kind) \(if .function then "\(.function):\(.line // "")" else "-" end) " +
		"\(.share | round)\(if .doubt then "?" else "" end)"] | join(", ")' <<<"$output")
	echo "found: $found"
	[[ $found == "$1" ]]
}

@test "the longest wait comes first, and not the commonest, with what it waits in" {
	local call title
	while read -r call title; do
		finds 'waiting fetch:7 60, waiting pace:3 30, hot-function main:2 10' <<-EOF
			thread(1, (run(1, "main:2") + sleep(3, "main;pace:3" + NAP)) * 50 + sleep(300, "main;fetch:7;c/$call"))
		EOF
		holds ".findings[0] | (.title | test(\"$title\")) and .evidence[0].value == 3e8"
	done <<-EOF
		nanosleep a timer
		fdatasync fsync
		recv a socket
		read;c/pipe_read a pipe
		read;c/io_schedule a disk
		system;c/waitpid another program
	EOF
}

@test "a call that both works and waits makes one finding" {
	finds 'waiting save:7 100' <<<'thread(1, (run(3, "save:7;c/fsync") + sleep(2, "save:7;c/fsync")) * 40)'
}

@test "threads that sleep while another works cause nothing" {
	finds 'hot-function work:5 100' <<-EOF
		thread(1, sleep(200, "main:1" + JOIN))
		thread(2, run(200, "serve;work:5"), parent=1)
		thread(3, sleep(200, "serve:9" + WAIT, by=(2, "serve:6")), parent=1)
		thread(4, sleep(10, "heartbeat:2" + NAP) * 20, parent=1)
		thread(5, sleep(200, "main:4;c/read;c/pipe_read"), parent=1, execs=True)
	EOF
}

@test "a heartbeat does not get the blame, be its sleeps longer or shorter, and even if it is joined" {
	local beat
	for beat in 5 110; do
		finds 'waiting save:7 91' <<-EOF
			thread(1, sleep(20, "main;save:7;c/fsync") * 10 + sleep(20, "main:8" + JOIN))
			thread(2, sleep($beat, "heartbeat:2" + NAP) * (220 // $beat), parent=1)
		EOF
	done
}

@test "a wait is followed through joins, pipes and children, with or without recorded wakers" {
	local waker
	for waker in None '(3, "produce:4;c/write")'; do
		finds 'waiting produce:3 80, hot-function consume:9 18' <<-EOF
			thread(1, sleep(200, "main:1" + JOIN))
			thread(2, (sleep(8.1, "consume:8;c/read;c/pipe_read", by=$waker) + run(1.9, "consume:9")) * 20, parent=1)
			thread(3, (sleep(8, "produce:3" + NAP) + run(.2, "produce:4") + sleep(1.8, "produce:3" + NAP)) * 20, parent=1)
		EOF
	done
	finds 'waiting ask:3 100' <<-EOF
		thread(1, sleep(200, "tool/make;c/pselect"))
		thread(2, sleep(200, "tool/shell;c/wait4"), parent=1, execs=True)
		thread(3, sleep(200, "main;ask:3;c/recv"), parent=2, execs=True)
	EOF
	# It is followed no further than the user's code goes.
	finds 'waiting main:6 100' <<-EOF
		thread(1, sleep(200, "main:6;c/system;c/waitpid"))
		thread(2, sleep(200, "tool/sleep" + NAP), parent=1, execs=True)
	EOF
}

@test "in a server whose first thread sleeps for ever, the wait is a worker's" {
	finds 'waiting serve:4 80, hot-function serve:5 20' <<-EOF
		thread(1, sleep(200, "main:1;c/sigwait"), exits=False)
		thread(2, (sleep(8, "serve:4;c/fsync") + run(2, "serve:5")) * 20, parent=1, exits=False)
	EOF
}

@test "a runtime that waits on the program's behalf gives a doubt, and a wait without a stack the remedy" {
	finds 'waiting epoll_wait: 80?, hot-function main:2 20' <<<'thread(1, run(50, "main:2") + sleep(200, "tool/loop;c/epoll_wait"))'
	finds 'waiting - 80, hot-function main:2 20' <<<'thread(1, run(50, "main:2") + sleep(200))'
	holds '.findings[0].advice | test("as root")'
}

@test "an event loop gives a doubt even below the user's line, unless it only waits for a child" {
	finds 'waiting main:3 100?' <<<'thread(1, sleep(200, "main:3;tool/uv_run;c/epoll_wait"))'
	finds 'waiting main:3 100' <<<'thread(1, sleep(200, "main:3;tool/node::SyncProcessRunner::Run;tool/uv_run;c/epoll_wait"))'
}

@test "a wait for another thread that leads nowhere gives a doubt" {
	finds 'waiting main:3 100?' <<-EOF
		thread(1, sleep(200, "main:3" + WAIT))
		thread(2, sleep(200, "serve:9" + WAIT), parent=1, exits=False)
	EOF
	# Where wakers are recorded, it has timed out.
	finds 'waiting main:3 100' <<-EOF
		thread(1, run(.5, "main:2") + sleep(200, "main:3" + WAIT))
		thread(2, sleep(.25, "serve:9" + WAIT, by=(1, "main:2")) + sleep(200, "serve:9" + WAIT), parent=1, exits=False)
	EOF
}

@test "a thread that polls until another has ended is not to blame" {
	finds 'waiting load:7 99' <<-EOF
		thread(1, sleep(2, "main:3" + NAP) * 100)
		thread(2, sleep(198.5, "load:7" + NAP), parent=1)
	EOF
}

@test "in Go, a wait is a goroutine's, whatever is left on the stack of a thread" {
	local script='
thread(1, sleep(200, "stale:1;c/runtime.schedule"))
GROUP, SLEEP, CHANNEL = ";c/sync.(*WaitGroup).Wait", ";c/time.Sleep", ";c/runtime.chanrecv"
MAIN = "c/runtime.main;main:2"
goroutines(1, 200, '
	finds 'waiting fetch:7 100' <<<"$script"'[MAIN + GROUP, "fetch:7" + SLEEP] + ["idle:9" + CHANNEL] * 5)'
	finds 'waiting main:2 100' <<<"$script"'[MAIN + SLEEP, "heartbeat:4" + SLEEP])'
	finds 'waiting fetch:7 75, waiting heartbeat:4 25?' <<<"$script"'[MAIN + GROUP, "heartbeat:4" + SLEEP] + ["fetch:7" + SLEEP] * 3)'
	finds 'waiting main:2 60?, waiting tick:5 40?' <<<"$script"'[MAIN + CHANNEL, "tick:5" + CHANNEL])'
	finds 'lock-contention put:6 100' <<<"$script"'[MAIN + GROUP, "put:6" + SLEEP, "put:5;c/sync.(*Mutex).lockSlow"])'
}

@test "the goroutines of a real program are seen, even if it is stripped and lies anywhere" {
	command -v go >/dev/null || skip "go is not installed"
	needs_kernel_counting
	cat >main.go <<-EOF
		package main
		import ("sync"; "time")
		var lock sync.Mutex
		func put(group *sync.WaitGroup) {
		  lock.Lock()
		  time.Sleep(400 * time.Millisecond)
		  lock.Unlock()
		  group.Done()
		}
		func main() {
		  var group sync.WaitGroup
		  group.Add(4)
		  for i := 0; i < 4; i++ { go put(&group) }
		  group.Wait()
		}
	EOF
	local option
	for option in -ldflags=-s -buildmode=pie; do
		GOCACHE=$PLAYGROUND/go go build "$option" -o program main.go
		run -0 --separate-stderr perftally profile -q --format json --once -o "profile$option" ./program
		stderr=$output
		holds '.findings[0] | .kind == "lock-contention" and .function == "main.put" and .line == 6' \
			'.findings[0].evidence | any(.name | endswith("main.put, at main.go:5"))'
	done
}

@test "a busy machine is told apart, and changes no other finding" {
	finds 'waiting main:3 60, hot-function main:2 40, busy-machine - 75' <<-EOF
		thread(1, (run(4, "main:2") + sleep(6, "main:3" + NAP) + queue(30)) * 10)
	EOF
	# The first thread polls for one that is kept from working.
	finds 'hot-function work:5 100, busy-machine - 75' <<-EOF
		thread(1, sleep(2, "main:3" + NAP) * 100)
		thread(2, (run(2, "work:5") + queue(6)) * 25, parent=1)
	EOF
	# Threads that queue behind each other are the program's own doing.
	finds 'hot-function work:5 100' <<-EOF
		thread(1, (run(5, "work:5") + queue(5)) * 10)
		thread(2, (queue(5) + run(5, "work:5")) * 10, parent=1)
	EOF
}

@test "sums of short waits give the time in which nothing ran, and no more" {
	finds 'hot-function ping:2 50, hot-function pong:6 50' <<-EOF
		thread(1, (run(.25, "ping:2") + sleep(.25, "ping:3;c/recv")) * 800, summed=True)
		thread(2, (sleep(.25, "pong:5;c/recv") + run(.25, "pong:6")) * 800, parent=1, summed=True)
	EOF
	finds 'waiting ping:2 75, hot-function pong:6 25' <<-EOF
		thread(1, (sleep(.75, "ping:2" + NAP) + sleep(.25, "ping:3;c/recv", by=(2, "pong:7"))) * 400, summed=True)
		thread(2, (sleep(.75, "pong:5;c/recv", by=(1, "ping:4")) + run(.25, "pong:6")) * 400, parent=1, summed=True)
	EOF
}

@test "a lock is laid at the line that holds it, and not where most time is spent or the others wait" {
	local script='
thread(1, (run(6, "update:3;prepare:20") + run(4, "update:5;rebuild:30")) * 20)
thread(2, (sleep(6, "look:10" + NAP) + sleep(4, "look:11" + LOCK, by=WAKER)) * 20, parent=1)'
	finds 'hot-function prepare:20 60, lock-contention update:5 40' <<<"${script/WAKER/(1, \"update:6\" + UNLOCK)}"
	holds '.findings[1].evidence | any(.name == "threads'"'"' sleep for it in look, at user.c:11" and .value == 8e7)'
	finds 'hot-function prepare:20 60, lock-contention rebuild:30 40?' <<<"${script/WAKER/None}"
}

@test "a lock that is held over a sleep takes the place of that wait" {
	finds 'lock-contention post:4 100' <<-EOF
		hold, wait = sleep(5, "post:4" + NAP), lambda tid: sleep(5, "post:3" + LOCK, by=(tid, "post:5" + UNLOCK))
		thread(1, (hold + wait(2)) * 20)
		thread(2, (wait(1) + hold) * 20, parent=1)
	EOF
}

@test "locks are known in languages that make conditions of the same thing" {
	local script='
hold, wait = sleep(5, "post:4" + NAP), lambda tid: sleep(5, "post:3;WAIT", by=(tid, "post:5"))
thread(1, (hold + wait(2)) * 20)
thread(2, (wait(1) + hold) * 20, parent=1)' queue=tool/java.util.concurrent.locks.AbstractQueuedSynchronizer wait
	for wait in tool/PyThread_acquire_lock_timed "$queue.acquire" 'tool/<std::sys::sync::mutex::futex::Mutex>::lock_contended'; do
		finds 'lock-contention post:4 100' <<<"${script/WAIT/$wait}"
	done
	for wait in 'tool/Condition.wait;tool/PyThread_acquire_lock_timed' "$queue.acquireSharedInterruptibly;$queue.acquire"; do
		finds 'waiting post:4 100' <<<"${script/WAIT/$wait}"
	done
}

@test "Python's global lock is a finding only if several threads have work" {
	local script='
wait = lambda tid: sleep(5, "count:2;tool/take_gil", by=(tid, "count:2;tool/drop_gil"))'
	finds 'lock-contention count:2 100' <<-EOF
		$script
		thread(1, (run(5, "count:2") + wait(2)) * 20)
		thread(2, (wait(1) + run(5, "count:2")) * 20, parent=1)
	EOF
	finds 'hot-function count:2 100' <<-EOF
		$script
		thread(1, run(200, "count:2"))
		thread(2, (wait(1) + sleep(5, "beat:7" + NAP)) * 20, parent=1)
	EOF
}

@test "waiting for a holder that has no CPU is no contention" {
	finds 'hot-function work:2 100, busy-machine - 33' <<-EOF
		thread(1, (run(10, "work:2") + queue(5)) * 20)
		thread(2, (run(10, "work:2") + sleep(5, "work:3" + LOCK, by=(1, "work:4" + UNLOCK))) * 20, parent=1)
	EOF
}

@test "a spin lock is laid at what ran meanwhile, and one with summed waits between lock and unlock" {
	finds 'lock-contention add:4 100' <<-EOF
		spin, hold = run(5, "add:3;c/pthread_spin_lock"), run(5, "add:4;insert:9")
		thread(1, (hold + spin) * 20)
		thread(2, (spin + hold) * 20, parent=1)
	EOF
	finds 'lock-contention add:4 100' <<-EOF
		work, wait = run(.5, "add:2") + run(.25, "add:4"), lambda tid: sleep(.75, "add:3" + LOCK, by=(tid, "add:5" + UNLOCK))
		thread(1, (work + wait(2)) * 200, summed=True)
		thread(2, (wait(1) + work) * 200, parent=1, summed=True)
	EOF
}

@test "unequal threads or forks are an imbalance at the busy one's line, with each one's share" {
	local process
	for process in False True; do
		finds 'imbalance work:5 100' <<-EOF
			thread(1, sleep(40, "main:1" + JOIN) * 5)
			for turn in range(5):
			  for i, time in enumerate([5, 40, 5]):
			    thread(2 + 3 * turn + i, run(time, "work:%d" % (5 if time > 5 else 8)), 40 * turn, 1, $process)
		EOF
		holds '[.findings[0].evidence[:3][].value | round] == [80, 10, 10]'
	done
	finds 'imbalance work:5 100' <<-EOF
		thread(1, run(10, "main;work:5") * 20)
		thread(2, (run(2, "share;work:5") + sleep(8, "share:9" + BARRIER)) * 20, parent=1)
	EOF
}

@test "a pool's threads are unequal if they work side by side, and not if they take turns" {
	local script='
thread(1, sleep(200, "main:1" + WAIT))
thread(2, run(20, "serve;work:5") + sleep(180, "serve:9" + WAIT), parent=1)'
	finds 'imbalance work:5 100' <<<"$script"$'\nthread(3, run(200, "serve;work:5"), parent=1)'
	finds 'hot-function work:5 100' <<<"$script"$'\nthread(3, sleep(20, "serve:9" + WAIT) + run(180, "serve;work:5"), parent=1)'
}

@test "goroutines are unequal if they work side by side, and one that moves between threads is not" {
	local script='
WORK, SWEEP = "c/runtime.goexit;share;work:5", "c/runtime.goexit;c/runtime.bgsweep"
thread(1, sleep(200, "main:1" + WAIT))
thread(2, run(20, WORK) + run(100, SWEEP), parent=1)'
	finds 'imbalance work:5 69, allocation runtime.bgsweep: 31' <<<"$script"$'\nthread(3, run(200, WORK), parent=1)'
	finds 'hot-function work:5 63, allocation runtime.bgsweep: 38' <<<"$script"$'\nthread(3, run(20, SWEEP) + run(180, WORK), parent=1)'
}

@test "OpenMP's threads may spin or sleep at the barrier, and its runtime is no hot loop" {
	local wait
	for wait in run sleep; do
		finds 'imbalance region:5 100' <<-EOF
			thread(1, (run(1, "main:3;gomp/GOMP_parallel;region:8") + $wait(9, "main:3;gomp/GOMP_parallel;gomp/end")) * 20)
			thread(2, run(10, "gomp/start;region:5") * 20, parent=1)
		EOF
	done
	finds 'hot-function region:5 60, imbalance main:3 40?' <<-EOF
		thread(1, (run(6, "main:3;gomp/GOMP_parallel;region:5") + run(4, "main:3;gomp/GOMP_parallel;gomp/end")) * 20)
		thread(2, (run(4, "gomp/start;gomp/end") + run(6, "gomp/start;region:5")) * 20, parent=1)
	EOF
}

@test "threads that merely differ are no imbalance" {
	# One after the other.
	finds 'hot-function work:5 100' <<-EOF
		thread(1, sleep(20, "main:1" + JOIN) + sleep(180, "main:1" + JOIN))
		thread(2, run(20, "work:5"), 0, 1)
		thread(3, run(180, "work:5"), 20.1, 1)
	EOF
	# With different tasks.
	finds 'hot-function work:5 98' <<-EOF
		thread(1, sleep(200, "main:1" + JOIN))
		thread(2, run(200, "work:5"), parent=1)
		thread(3, run(4, "log:9"), parent=1)
	EOF
	# Taking work from a queue, while one has less of a CPU.
	finds 'hot-function work:5 100, busy-machine - 33' <<-EOF
		thread(1, sleep(180, "main:1" + JOIN))
		thread(2, run(180, "work:5"), parent=1)
		thread(3, (run(3, "work:5") + queue(6)) * 20, parent=1)
	EOF
	# After the first thread has done the same work alone.
	finds 'hot-function work:5 100' <<-EOF
		thread(1, run(150, "main;work:5") + sleep(50, "main:1" + JOIN))
		for tid in 2, 3:
		  thread(tid, run(50, "share;work:5"), 150, 1)
	EOF
}
