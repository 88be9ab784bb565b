#!/usr/bin/env bats
# Completion and manual pages, which come from the option tables.
# shellcheck disable=SC2016,SC2154

bats_require_minimum_version 1.5.0

setup() {
	ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")
	BUILD=${BUILD:-$ROOT/build}
	export LC_ALL=C.UTF-8 PERFTALLY_SIM_MACHINE=icelake
	cd "$BATS_TEST_TMPDIR" || return
}

perftally() {
	"$BUILD/perftally" "$@"
}

# offers WORD...: on a simulated Ice Lake, which has hardware events and metrics.
offers() {
	"$BUILD/tests/sim/perftally-sim" --complete "$@" | tail -n +2 | cut -f1 | xargs
}

commands() {
	perftally --help | sed -n 's/^  \([a-z-]*\) .*/\1/p'
}

# What is typed, and the arguments that come of it. A + after the Tab shows whether a blank came.
cases() {
	cat <<-'END'
		perftally topd<TAB>+                                   => topdown|+
		perftally help annot<TAB>+                             => help|annotate|+
		perftally topdown --per-sock<TAB>+                     => topdown|--per-socket|+
		perftally stat --format mark<TAB>+                     => stat|--format|markdown|+
		perftally report --format=speed<TAB>+                  => report|--format=speedscope|+
		perftally stat -e task-cl<TAB>                         => stat|-e|task-clock
		perftally stat -e cycles:u,task-cl<TAB>                => stat|-e|cycles:u,task-clock
		perftally stat --event=cycles,faults,task-cl<TAB>      => stat|--event=cycles,faults,task-clock
		perftally stat -aetask-cl<TAB>                         => stat|-aetask-clock
		perftally record -e cycles,BACLEARS.A<TAB>             => record|-e|cycles,BACLEARS.ANY
		perftally stat -e cycles,baclears.a<TAB>               => stat|-e|cycles,baclears.any
		perftally stat -e cycles,cpu/cache-mi<TAB>             => stat|-e|cycles,cpu/cache-misses/
		perftally stat -M tma_retiring,tma_bad_spec<TAB>       => stat|-M|tma_retiring,tma_bad_speculation
		perftally catalog imp<TAB>+                            => catalog|import|+
		perftally tune set hugep<TAB>madv<TAB>+                => tune|set|hugepages=madvise|+
		perftally report -i my<TAB>+                           => report|-i|my recording.data|+
		perftally report --input=my<TAB>+                      => report|--input=my recording.data|+
		perftally report --symfs m<TAB>+                       => report|--symfs|modules/+
		perftally stat -e faults -- only-in-t<TAB>+            => stat|-e|faults|--|only-in-this-test|+
		perftally stat --event=a:b only-in-this-test my<TAB>+  => stat|--event=a:b|only-in-this-test|my recording.data|+
		perftally stat --pre only-in-t<TAB>+                   => stat|--pre|only-in-this-test|+
		perftally stat -r my<TAB>+                             => stat|-r|my+
	END
}

# completes_in SHELL ARGUMENT...
completes_in() {
	mkdir -p bin modules
	touch 'my recording.data'
	install /dev/null bin/only-in-this-test
	cat >bin/perftally <<-END
		#!/bin/bash
		[[ \$1 != --complete ]] || exec "$BUILD/tests/sim/perftally-sim" "\$@"
		IFS='|'
		echo "\$*" >>ran
	END
	chmod +x bin/perftally
	cases | sed 's/ *=> .*//' | HOME=$PWD/home XDG_CONFIG_HOME=$PWD/home XDG_DATA_HOME=$PWD/home \
		PATH=$PWD/bin:$PATH "$BATS_TEST_DIRNAME/type-into" "$@"
	diff <(cases | sed 's/.*=> //') ran
}

@test "bash completes at a terminal" {
	echo "PS1='ready>'; source '$ROOT/completion/perftally.bash'" >rc
	completes_in bash --noprofile --rcfile rc
}

@test "bash completes with bash-completion, which goes on into the wrapped command" {
	echo "source /usr/share/bash-completion/bash_completion; PS1='ready>'
		source '$ROOT/completion/perftally.bash'" >rc
	completes_in bash --noprofile --rcfile rc
}

@test "zsh completes at a terminal" {
	mkdir home
	echo "fpath=('$ROOT/completion' \$fpath); autoload compinit; compinit -u -D; PS1='ready>'" >home/.zshrc
	ZDOTDIR=$PWD/home completes_in zsh -d
}

@test "fish completes at a terminal" {
	# Without this folder, fish starts to read every manual page.
	mkdir -p home/fish/generated_completions "${XDG_CACHE_HOME:=$PWD/home}/fish/generated_completions"
	completes_in fish -C "function fish_prompt; echo 'ready>'; end
		set fish_autosuggestion_enabled 0; source '$ROOT/completion/perftally.fish'"
}

@test "operands, choices and lists are offered where they fit, and only there" {
	[[ $(offers '') == "$(commands | sort | xargs)" ]]
	[[ $(offers catalog '') == "compile import list remove show" ]]
	[[ $(offers catalog show '') == "" ]]
	[[ $(offers tune --format json '') == "restore run set status" ]]
	[[ $(offers tune run quiet smt=) == "smt=off smt=on" ]]
	[[ $(offers tune set governor=) == "" ]]
	[[ $(offers kernel run j) == "jumpy-random jumpy-seq" ]]
	[[ $(offers kernel exec chase-m) == chase-memory ]]
	[[ $(offers profile --skip counts,lo) == "loads loops" ]]
	[[ $(offers stat --form '') == "" ]] # --format, or --formula?
	[[ $(offers list --form '') == "csv html json markdown text" ]]
	[[ $(offers record --call-graph '') == "dwarf fp lbr" ]]
	[[ $(offers diff --by '') == "function line loop" ]]
	[[ $(offers bench --output '') == "inherit null pipe" ]]
	[[ $(offers stat --sort cpu,co) == "comm count count_per_thread" ]]
	[[ $(offers stat -e '{task-cl') == task-clock ]]
	[[ $(offers stat -e cpu/event=1,) == "" ]]
	[[ $(offers stat -e tma_) == "" && $(offers topdown -M TopdownL1) == TopdownL1 ]]
	[[ $(offers no-such-command -) == "" ]]
	[[ $(perftally --complete tune run quiet -- ls -) == $'command\t5' ]]
	[[ $(perftally --complete simpleperf stat -e a '') == $'command\t5' ]]
	[[ $(perftally --complete stat -e $'\e[2J,no-such') == $'list\t\\x1b[2J,' ]]
}

@test "any command that counts events completes them, and any that reports, its formats" {
	local command help
	for command in $(commands); do
		echo "$command"
		help=$(perftally "$command" --help)
		[[ $help != *" -e, --event "* || $(offers "$command" -e task-cl) == task-clock ]]
		[[ $help != *" --format "* || $(offers "$command" --format js) == json ]]
	done
	[[ $(perftally --complete merge one '') == files* ]]
}

@test "tracepoints are offered a subsystem at a time" {
	perftally list tracepoint | grep -q sched:sched_switch || skip "no tracepoints can be listed here"
	[[ $(perftally --complete stat -e sched | cut -f1 | xargs) == "list sched:" ]]
	[[ $(perftally --complete stat -e a,sched:sched_swit | cut -f1 | xargs) == "list sched:sched_switch" ]]
}

@test "every choice that is read from an option's help is one that the option takes" {
	local command option choice tried=0
	for command in $(commands); do
		for option in $(perftally "$command" --help |
			sed -nE 's/.* (--[a-z-]+) (FORMAT|METHOD|UNIT|ORDER|STYLE|MARK|WHAT|KEYS) .*/\1/p'); do
			[[ $option != --format || $command == @(stat|report) ]] || continue
			for choice in $(perftally --complete "$command" "$option" '' | tail -n +2); do
				echo "$command $option $choice"
				perftally "$command" "$option" "$choice" --help >/dev/null
				tried=$((tried + 1))
			done
		done
	done
	((tried > 30))
}

@test "each command's page and completion have all that its --help has, and man has no warning" {
	local command line
	for command in $(commands); do
		echo "$command"
		MANWIDTH=80 man --warnings=w -l "$BUILD/man/man1/perftally-$command.1" 2>warnings | tr -s ' \n' ' ' >page
		diff /dev/null warnings
		perftally "$command" --help >help
		while read -r line; do
			[[ $(<page) == *"$line"* ]] || { echo "the page lacks: $line" && false; }
		done < <(grep -E '^ +-' help | tr -s ' ')
		diff <({ grep -oE '^ +(-.,? )?(--[a-z0-9-]+)?' help && echo --help; } | grep -oE -- '-[^ ,]+' | sort -u) \
			<(perftally --complete "$command" - | tail -n +2 | cut -f1)
		[[ -s $ROOT/docs/$(tr -d ' ' <page | grep -oE '[a-z-]+\.md') ]]
		grep -qF "perftally-$command" "$BUILD/man/man1/perftally.1"
	done
	MANWIDTH=80 man --warnings=w -l "$BUILD/man/man1/perftally.1" 2>warnings >page
	diff /dev/null warnings
	run -125 perftally --manual no-such-command
}
