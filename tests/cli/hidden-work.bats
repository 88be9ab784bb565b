#!/usr/bin/env bats
# Work that counters or the kernel's accounts do not see must never leave a value exact.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154

load common

# The kernel treats a program that cannot be read as it does a set-user-ID one.
hide() {
	needs_counting as-nobody
	install -m 111 "$PLAYGROUND/bin/$1" hidden
	chmod 777 .
	via=as-nobody
}

# unwaiting COMMAND...: runs it as the child of a process that ignores SIGCHLD.
make_unwaiting() {
	printf '%s\n' '#!/usr/bin/perl' '$SIG{CHLD} = "IGNORE"; fork or exec @ARGV; wait; exit 0' >unwaiting
	chmod 755 unwaiting
}

is_shed() {
	holds 'all_are("partial")' 'warns("set-user-ID or unreadable")'
}

@test "a program that sheds its counters is noticed, however little it does" {
	hide touch-pages
	for pages in 1 50000; do
		count -e page-faults:u ./hidden $pages
		is_shed
		count -e page-faults:u sh -c "touch-pages 20000; (./hidden $pages); :"
		is_shed
	done
	count -e page-faults:u,user-time sh -c './hidden 1; :'
	holds 'is("user-time"; "estimated")'
}

@test "it is noticed with every option that chooses a scope or a time" {
	hide touch-pages
	for options in -i '-D 1' '--timeout 60000' '-r 2' --per-thread '--per-thread -i' --wait-descendants; do
		# shellcheck disable=SC2086
		count $options -e page-faults:u ./hidden 1
		is_shed
	done
	count -I 60000 -e page-faults:u ./hidden 1
	holds 'all_are("partial")' '.counts[0].cause | test("set-user-ID")'
}

@test "it is noticed in a process that runs already, and in what that starts" {
	hide touch-pages
	mkfifo -m 666 go finished
	for script in 'exec ./hidden 1' './hidden 1; :'; do
		read -r target < <(exec as-nobody sh -c "echo \$\$; exec 5>finished <go; $script" 3>&-)
		ends_with_test "$target"
		count -p "$target" -e page-faults:u sh -c 'exec <finished; : >go; cat'
		is_shed
	done
}

@test "it is noticed in a process with too many threads to follow, which is otherwise exact" {
	needs_counting
	mkfifo go finished
	local on="os.sched_setaffinity(0, {%s(os.sched_getaffinity(0))}); os.system('true')"
	for action in "${on/\%s/min}" "${on/\%s/max}" "os.getpid()"; do
		read -r target < <(exec python3 -ISc "import os, threading
for _ in range(600): threading.Thread(target=threading.Event().wait, daemon=True).start()
print(os.getpid(), flush=True)
with open('finished', 'w'): open('go').read(); $action" 3>&-)
		ends_with_test "$target"
		count -p "$target" -e page-faults:u sh -c 'exec <finished; : >go; cat'
		if [[ $action == *system* ]]; then
			holds 'all_are("partial")' 'warns("could be followed")'
		else
			holds 'all_are("exact")'
		fi
	done
}

@test "following a process does without the descriptors that there are not" {
	needs_counting
	start_threads idle=200 ready wait
	via="prlimit --nofile=450:450" count -p "$target" -e page-faults:u true
	holds 'all_are("exact")'
	via="prlimit --nofile=250:250" count -p "$target" -e page-faults:u true
	holds 'all_are("partial")' 'warns("could be followed")'
}

@test "record says that it could not sample such a program" {
	hide spin
	run -0 --separate-stderr as-nobody perftally record -N --format json --summary summary sh -c './hidden 1; :'
	stderr=$(<summary)
	holds '.status == "partial"' 'warns("set-user-ID or unreadable")'
}

@test "bench gives no verdict on the counts of such a program" {
	hide touch-pages
	run -2 as-nobody perftally bench -r 4 --fail-above page-faults:u=1% -e page-faults:u \
		'touch-pages 100' "sh -c './hidden 5000; :'"
	[[ $output == *partial*set-user-ID* ]]
}

@test "a program that may be privileged, but changes nobody's identity, is exact" {
	needs_counting
	install -m 4755 "$PLAYGROUND/bin/touch-pages" own
	count -e page-faults:u,voluntary-switches sh -c './own 1000; ./own 1000'
	holds 'all_are("exact")' 'value("page-faults:u") > 2000'
}

@test "the children of a process that ignores SIGCHLD make the accounts partial" {
	needs_counting as-nobody
	make_unwaiting
	for via in env as-nobody; do
		count -e peak-memory,voluntary-switches,user-time sh -c './unwaiting touch-pages 1000; :'
		holds 'all_are("partial")' 'warns("ignores SIGCHLD")'
		count -e page-faults:u,peak-memory ./unwaiting touch-pages 1000
		holds '.counts[0] | exactly(1000; 2000)' 'is("peak-memory"; "partial")'
	done
	via=deny-perf count -e page-faults,peak-memory ./unwaiting touch-pages 1000
	holds 'all_are("partial")' 'warns("ignored SIGCHLD")'
}

@test "such a process is caught alive where there are no counts, or too many processes, to show it" {
	# parent PID DISPOSITION STAYER: the parent or its child stays until PID has woken a few times.
	printf '%s\n' '#!/usr/bin/perl' '$SIG{CHLD} = $ARGV[1]; my $role = fork ? "parent" : "child"; wait;' \
		'sub wakes { open(my $status, "/proc/$ARGV[0]/status"); (map /^voluntary\D*(\d+)/, <$status>)[0] }' \
		'my $then = wakes; select(undef, undef, undef, 0.005) until $role ne $ARGV[2] or wakes > $then + 3' >parent
	chmod 755 parent
	local work='for i in $(seq 400); do /bin/true; done; ./parent $PPID' trial stayer
	for trial in 'env child' 'deny-perf child' 'deny-perf parent'; do
		read -r via stayer <<<"$trial"
		count -e page-faults,voluntary-switches sh -c "$work IGNORE $stayer; :"
		holds 'is("voluntary-switches"; "partial")' 'warns("ignores SIGCHLD")'
		count -e page-faults,voluntary-switches sh -c "$work DEFAULT $stayer; :"
		holds 'is("voluntary-switches"; "exact")'
	done
}

@test "a child that SA_NOCLDWAIT hides is caught there too, by its size or by its parent's accounts" {
	# parent PID FLAGS BYTES STAYS: the child, and perhaps the parent after it, stay until PID has read
	# as much as several looks at procfs take.
	cat >parent <<-'END'
		#!/usr/bin/perl
		use POSIX;
		sub reads { open(my $io, "/proc/$ARGV[0]/io"); (map /^syscr\D*(\d+)/, <$io>)[0] }
		sub stay { my $then = reads; select(undef, undef, undef, 0.005) until reads > $then + 60 }
		sigaction(SIGCHLD, POSIX::SigAction->new("DEFAULT", POSIX::SigSet->new, $ARGV[1]));
		if (!fork) { my $held = "x" x $ARGV[2]; stay; _exit(0) }
		wait;
		stay if $ARGV[3];
	END
	chmod 755 parent
	[[ -e /proc/self/io ]] || skip "the kernel does not count reads"
	local work='for i in $(seq 400); do /bin/true; done; ./parent $PPID' nocldwait=2 trial
	# The accounts' peak includes perftally's own, which is tens of MiB under a sanitizer.
	for via in env deny-perf; do
		for trial in "$((1 << 27)) 0" '1 1'; do
			count -e page-faults,voluntary-switches sh -c "$work $nocldwait $trial; :"
			holds 'is("voluntary-switches"; "partial")' 'warns("ignores SIGCHLD")'
			count -e page-faults,voluntary-switches sh -c "$work 0 $trial; :"
			holds 'is("voluntary-switches"; "exact")'
		done
	done
}

@test "so no gate is passed on them, in any run" {
	make_unwaiting
	for wrapper in env as-nobody deny-perf; do
		run -2 --separate-stderr $wrapper perftally bench -r 6 --format json --fail-above peak-memory=5% \
			'touch-pages 1000' './unwaiting touch-pages 10000'
		stderr=$output
		holds '.comparisons[] | select(.metric == "peak-memory") | .status == "partial"'
	done
}

@test "a command that ignores SIGCHLD is found out even if its children count for little" {
	count -e peak-memory perl -e '$SIG{CHLD} = "IGNORE"; open(my $zeros, "/dev/zero");
		sysread($zeros, $_, 1 << 24); fork or exit; wait'
	holds 'all_are("partial")' 'warns("SIGCHLD")'
}

@test "faults that end in a signal, and processes that go on, are not put down to SIGCHLD" {
	needs_counting
	count -e page-faults,voluntary-switches sh -c 'churn caught-faults 5000; :'
	holds 'all_are("exact")'
	mkfifo touched
	count -e voluntary-switches sh -c '(touch-pages 5000; : >touched; exec sleep 100) >&- 2>&- 3>&- &
		: <touched; echo $!'
	kill "$output"
	holds 'all_are("partial")' 'warns("left processes running")' 'says("SIGCHLD") | not'
}

@test "to ignore SIGCHLD without having children changes nothing" {
	needs_counting as-nobody
	via='env --ignore-signal=CHLD as-nobody' count -e page-faults,voluntary-switches touch-pages 1000
	holds 'all_are("exact")'
}

@test "the accounts of a whole command are not given for a part of its time or of its tasks" {
	needs_counting
	local events=voluntary-switches,peak-memory,user-time
	for options in '-D 1' -i --per-thread; do
		# shellcheck disable=SC2086
		count $options -e page-faults:u,$events sh -c 'touch-pages 1000; :'
		holds '[.counts[] | select(.event != "page-faults:u")] | length == 3 and all(.status == "not-counted")'
	done
	via=deny-perf count --per-thread -e peak-memory sh -c 'touch-pages 1000; :'
	holds 'all_are("not-counted")'
	run -0 perftally simpleperf stat --cpu 0 -e voluntary-switches sleep 0.001
	[[ $output == *"all CPUs together"* ]]
	count -i -e voluntary-switches touch-pages 1000
	holds 'all_are("exact")'
	count --timeout 10 -e voluntary-switches sleep 100
	holds 'all_are("estimated")' 'says("being stopped")'
}

@test "the peak of several processes is said to be the largest one's" {
	needs_counting
	count -e peak-memory sh -c 'touch-pages 1000 | touch-pages 1000'
	holds 'says("largest process")'
	count -e peak-memory touch-pages 1000
	holds 'says("largest process") | not'
	reported 0 bench -r 2 "sh -c 'true | true'"
	holds 'says("largest process")'
}

@test "a peak that may be that of the command's starter is an upper bound" {
	needs_plain_build "a sanitizer's memory counts in the commands' peaks"
	echo 'void _exit(int); void _start(void) { _exit(0); }' | cc -static -nostartfiles -xc -o tiny -
	count -e peak-memory ./tiny
	holds '.counts[0] | is("estimated") and .low == 0 and .high == .value' 'says("upper bound")'
	reported 0 bench -r 2 ./tiny
	holds '.metrics[] | select(.name == "peak-memory") | .status == "estimated"'
	run -1 perftally bench -r 6 --fail-above peak-memory=5% ./tiny 'touch-pages 1000'
}

# outlived [OPTION]: counts a shell whose child goes on, and works, when the shell has ended.
outlived() {
	rm -f go later commands answers
	mkfifo go later commands answers
	read -r target < <(exec sh -c 'echo $$; : <go; (: <later; exec touch-pages 3000) & exit' 3>&-)
	perftally stat --format json -o report --control fifo:commands,answers -p "$target" \
		-e page-faults:u "$@" 3>&- &
	counter=$!
	ends_with_test $counter
	echo ping >commands
	read -r -t 60 _ <answers
	: >go
}

@test "children that outlive a process make its counts partial, unless they are waited for" {
	needs_counting
	outlived
	wait "$counter"
	: >later
	stderr=$(<report)
	holds 'all_are("partial")' 'warns("left processes running")'
	outlived --wait-descendants
	eventually has_ended "$target"
	: >later
	wait "$counter"
	stderr=$(<report)
	holds '.counts[0] | exactly(3000; 3500)'
}
