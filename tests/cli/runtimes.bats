#!/usr/bin/env bats
# Node, the JVM and Python: profile has them name their code, and reports say how to.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load common

needs() {
	needs_counting
	command -v "$1" >/dev/null || skip "$1 is not installed"
}

teardown() {
	[[ ! ${target-} ]] || kill "$target"
	[[ ! -s pids ]] || xargs -I{} rm -f /tmp/perf-{}.map <pids
}

profiled() {
	reported "${ends_with:-0}" profile -q --once --steps samples -o "$BATS_TEST_TMPDIR/profile" "$@"
}

# sampled COMMAND...: records it, and leaves the report.
sampled() {
	perftally record -q -g -o "$BATS_TEST_TMPDIR/data" -- sh -c 'echo $$ >>pids; exec "$@"' - "$@"
	reported 0 report -i "$BATS_TEST_TMPDIR/data"
}

# advice PATTERN: sets $words to what is quoted in the remedy of the note that matches, from PATTERN on.
advice() {
	read -ra words < <(jq -r '.. | .remedy? // empty' <<<"$stderr" | grep -o "'$1[^']*'" | tr -d "'")
}

has_function() {
	holds ".functions | .[0].event as \$first | map(select(.name == \"$1\" and .event == \$first)) | length == 1"
}

write_script() {
	cat >far.js <<-'END'
		exports.distance = function distance(a, b) {
		  let sum = 0;
		  for (let i = 0; i < a.length; i++) sum += Math.abs(a[i] - b[i]) % 7;
		  return sum;
		};
	END
	cat >main.js <<-'END'
		const { distance } = require('./far.js');
		const points = Array.from({ length: 1200 }, (_, i) => new Float64Array(50).fill(i / 3));
		function nearest(point) {
		  let best = Infinity;
		  for (const other of points) best = Math.min(best, distance(point, other));
		  return best;
		}
		points.forEach(nearest);
		require('fs').writeFileSync('pids', process.pid + '\n');
	END
}

# With an argument, it says so once it has worked for a while, and goes on.
write_class() {
	mkdir -p src/app
	cat >src/app/Main.java <<-'END'
		package app;
		public class Main {
		    static int checksum(int[] values) {
		        int sum = 0;
		        for (int value : values) sum = sum * 31 + value % 7;
		        return sum;
		    }
		    public static void main(String[] arguments) {
		        int[] values = new int[400];
		        do {
		            for (int i = 0; i < 800000; i++) values[i % 400] = checksum(values);
		            System.err.println(ProcessHandle.current().pid());
		        } while (arguments.length > 0);
		    }
		}
	END
}

compile_class() {
	write_class
	[[ -d $PLAYGROUND/classes ]] || javac -d "$PLAYGROUND/classes" src/app/Main.java
	export CLASSPATH=$PLAYGROUND/classes
}

write_module() {
	cat >main.py <<-'END'
		import os
		class Index:
		    def dedupe(self, words):
		        seen = []
		        for word in words:
		            if word not in seen:
		                seen.append(word)
		Index().dedupe([str(i) for i in range(6000)])
		print(os.getpid(), file=open("pids", "a"))
	END
}

@test "the variables add to the user's, in the sampled runs alone, and a flag leaves them" {
	needs_counting
	local tell='echo "${NODE_OPTIONS-}|${JAVA_TOOL_OPTIONS-}|${PYTHONPERFSUPPORT-}" >>seen'
	unset JAVA_TOOL_OPTIONS PYTHONPERFSUPPORT
	NODE_OPTIONS=--own reported 0 profile -q --steps samples,counts -r 1 sh -c "$tell"
	[[ $(head -1 seen) == *" --own|"*DumpPerfMapAtExit*"|1" && $(tail -1 seen) == "--own||" ]]
	[[ $stderr != *NODE_OPTIONS\ set* && $stderr != *keep-environment* ]]
	JAVA_TOOL_OPTIONS=-Xown PYTHONPERFSUPPORT=0 profiled sh -c "$tell"
	[[ $(tail -1 seen) == *"|-XX:"*" -Xown|0" ]]
	NODE_OPTIONS=--own profiled --keep-environment sh -c "$tell"
	[[ $(tail -1 seen) == "--own||" ]]
}

@test "an old node gets only the options that it knows, and is not run to find out" {
	needs gcc
	unset NODE_OPTIONS
	mkdir static shared
	echo 'const char *known[] = { "--perf-basic-prof", " is not allowed in NODE_OPTIONS" };
		int creat(const char *, int); int main(void) { return creat("ran", 0600); }' >node.c
	gcc -o static/node node.c
	gcc -shared -fPIC -Wl,-soname,libnode.so.64 -o libnode.so node.c
	gcc -o shared/node node.c -Wl,--no-as-needed ./libnode.so
	PATH=$PWD/static:$PATH profiled sh -c 'echo "$NODE_OPTIONS" >>seen'
	PATH=$PWD/shared:$PATH profiled sh -c 'echo "$NODE_OPTIONS" >>seen'
	[[ $(<seen) == $'--perf-basic-prof\n--perf-basic-prof --perf-prof' && ! -e ran ]]
}

@test "node, started by a script: the line in an inlined function of another file, and no litter" {
	needs node
	mkdir app
	(cd app && write_script)
	profiled sh -c 'cd app && node main.js'
	holds '.findings[0] | .function == "distance" and (.file | endswith("/app/far.js")) and .line == 3'
	[[ $stderr == *"NODE_OPTIONS set"* && $stderr != *JAVA_TOOL_OPTIONS* ]]
	[[ $(echo ./* app/*) == "./app app/far.js app/main.js app/pids" ]]
	[[ ! -e /tmp/perf-$(<app/pids).map ]]
	reported 0 report -i "$BATS_TEST_TMPDIR/profile/samples.data"
	has_function nearest
}

@test "node's built-ins go by the names that scripts use, and have a line only if one alone calls them" {
	needs node
	cat >main.js <<-'END'
		function copy(state) {
		  const other = JSON.parse(state);
		  return other.length;
		}
		const state = JSON.stringify(Array.from({ length: 3000 }, (_, id) => ({ id })));
		for (let i = 0; i < 3000; i++) copy(state);
	END
	profiled node --always-sparkplug --no-opt main.js
	holds '.findings[0] | .function == "copy" and .callee == "JSON.parse"' \
		'.findings[0] | .line == 2 and .granularity == "line"'
	sed -i 's/return other.length/return other.length || JSON.parse(state)/' main.js
	profiled node --always-sparkplug --no-opt main.js
	holds '.findings[0] | .function == "copy" and .line == 1 and .granularity == "function"'
}

@test "files that the user has asked node for stay" {
	needs node
	printf '%s\n' "require('fs').writeFileSync('pids', process.pid + '\n')" >main.js
	echo 'node --prof main.js' >run
	NODE_OPTIONS=--perf-prof profiled node main.js
	[[ $(echo jit-* isolate-*) == "jit-$(<pids).dump isolate-*" ]]
	rm jit-*
	profiled sh run
	[[ $(echo jit-* isolate-*) == "jit-* isolate-0x"*"-$(<pids)-v8.log" ]]
}

@test "Java: the line in a small method that is inlined, one row for all its tiers, and no litter" {
	needs javac
	compile_class
	profiled java app.Main
	holds '.findings[0] | .function == "app.Main.checksum" and (.file | endswith("/src/app/Main.java"))' \
		'.findings[0] | .line == 5 and .granularity == "line"'
	[[ $stderr == *"JAVA_TOOL_OPTIONS set"* && $(find "$XDG_CACHE_HOME" -name '*jit-*') == "" ]]
	reported 0 report -i "$BATS_TEST_TMPDIR/profile/samples.data"
	has_function app.Main.checksum
}

@test "a JVM that a script starts gives only the method, and the advice for its line helps" {
	needs javac
	compile_class
	profiled sh -c 'java app.Main'
	holds '.findings[0] | .function == "app.Main.checksum" and .line == 3 and .granularity == "function"' \
		'.findings[0] | .doubt != null and (.advice | endswith("have profile start java itself"))'
	profiled java app.Main
	holds '.findings[0].line == 5'
}

@test "Java without its source has the method, and is told where that is looked for" {
	needs javac
	compile_class
	mkdir elsewhere
	cd elsewhere
	profiled java app.Main
	holds '.findings[0] | .function == "app.Main.checksum" and .line == null' \
		'.findings[0].advice | endswith("in a folder that has its source beneath it")'
}

@test "the agent is not passed on, nor given where it could stop a JVM from starting" {
	needs javac
	unset JAVA_TOOL_OPTIONS
	echo 'class Tell { public static void main(String[] a) {
		System.err.println("seen " + System.getenv("JAVA_TOOL_OPTIONS")); } }' >Tell.java
	javac Tell.java
	picked_up() { perftally profile -q --once --steps samples -o profile -- java "$@" 2>&1; }
	run -0 picked_up Tell
	[[ $output == *"Picked up JAVA_TOOL_OPTIONS: -agentpath:"*"seen -XX:"* ]]
	XDG_CACHE_HOME="$PWD/a b" run -0 picked_up Tell
	[[ $output == *"seen -XX:"* && $output != *agentpath* ]]
	run picked_up -XX:ArchiveClassesAtExit=archive Tell
	[[ $output == *"Picked up"* && $output != *agentpath* ]]
}

@test "a Java method that runs once has no name, and the advice for that helps" {
	needs javac
	needs_kernel_counting
	cat >Nap.java <<-'END'
		class Nap {
		    public static void main(String[] arguments) throws Exception {
		        Thread.sleep(8000);
		    }
		}
	END
	javac Nap.java
	local wait='first(.findings[] | select(.kind == "waiting"))'
	profiled java Nap
	holds "$wait"' | (.doubt | contains("never compiled")) and (.advice | endswith("start java with -Xcomp"))'
	profiled java -Xcomp Nap
	holds "$wait"' | .function == "Nap.main" and .line == 3'
}

@test "Python: one function for all processes, and its line" {
	needs_counting
	needs_python_with_trampolines
	write_module
	profiled sh -c '"$0" main.py; "$0" main.py' "$python"
	holds '.findings[0] | .function == "Index.dedupe" and (.file | endswith("/main.py")) and .line == 3' \
		'[.findings[] | select(.function == "Index.dedupe" and (.kind | startswith("hot")))] | length == 1'
	[[ $stderr == *"PYTHONPERFSUPPORT set"* && ! -e /tmp/perf-$(head -1 pids).map ]]
	run -0 perftally profile --report "$BATS_TEST_TMPDIR/profile"
	[[ $output == *"where: Index.dedupe, somewhere in the function at main.py:3"* ]]
}

@test "a Python module's own code has no line, and the advice for that helps" {
	needs_counting
	needs_python_with_trampolines
	printf '%s\n' 'for i in range(5000000):' '    i * i' >flat.py
	profiled "$python" flat.py
	holds '.findings[0] | .kind == "hot-function" and .function == "<module>" and .line == null' \
		'.findings[0].advice | endswith("loops in functions")'
	{ echo 'def squares():' && sed 's/^/    /' flat.py && echo 'squares()'; } >parted.py
	profiled "$python" parted.py
	holds '.findings[0] | .function == "squares" and .line == 1'
}

@test "Python has the line of a costly call, and does not take a definition for one" {
	needs_counting
	needs_python_with_trampolines
	printf '%s\n' 'import copy' 'def deepcopy(rows, how=copy.deepcopy):' '    return how(rows)' \
		'def clone(rows):' '    assert rows' '    return copy.deepcopy(rows)' >copies.py
	profiled "$python" -c 'import copies; copies.clone([[i] for i in range(150000)])'
	holds '.findings[0] | .function == "clone" and .line == 6 and .granularity == "line"'
	profiled "$python" -c 'import copies; copies.deepcopy([[i] for i in range(150000)])'
	holds '.findings[0] | .callee == "deepcopy" and .line == 2 and .granularity == "function"'
}

@test "what a library does for a script is the script's, wherever the library is" {
	needs gcc
	needs_python_with_trampolines
	echo 'void spin(void) { for (volatile int i = 0; i < 100000000; i++); }' | gcc -xc -shared -o libspin.so -
	printf '%s\n' 'import ctypes' 'def work():' '    ctypes.CDLL("./libspin.so").spin()' 'work()' >main.py
	profiled "$python" main.py
	holds '.findings[0].function == "work"'
}

@test "Python that fails for the depth of its calls is told how to get by" {
	needs_counting
	needs_python_with_trampolines
	printf '%s\n' 'import sys' 'sys.setrecursionlimit(99000)' 'def f(n): n and f(n - 1)' 'f(90000)' >deep.py
	PYTHONPERFSUPPORT=1 sh -c 'echo $$ >pids; exec "$@"' - "$python" deep.py 2>error || true
	grep -q RecursionError error || skip "this Python has no such limit"
	ends_with=1 profiled "$python" deep.py
	[[ $stderr == *"RecursionError, add --keep-environment"* ]]
	profiled --keep-environment "$python" deep.py
}

@test "the advice for node's names helps" {
	needs node
	write_script
	sampled node main.js
	advice node
	sampled "${words[@]}" main.js
	has_function nearest
}

@test "the advice for a JVM's names helps, and one that runs need not be started again" {
	needs jcmd
	compile_class
	sampled java app.Main
	advice java
	sampled "${words[@]}" app.Main
	has_function app.Main.checksum

	local one_round='n=$(($(wc -l <working) + 2)); until [ $(wc -l <working) -ge $n ]; do sleep 0.05; done'
	java app.Main on 2>working 3>&- &
	target=$!
	echo "$target" >>pids
	eventually test -s working
	reported 0 profile -q -p "$target" -- sh -c "$one_round"
	advice jcmd
	"${words[@]}"
	reported 0 profile -q -p "$target" -- sh -c "$one_round"
	holds '.findings[0].function | startswith("app.Main.")'
}

@test "the advice for Python's names helps" {
	needs_counting
	needs_python_with_trampolines
	write_module
	sampled "$python" main.py
	advice -X
	sampled "$python" "${words[@]}" main.py
	has_function Index.dedupe
	[[ $stderr != *"-X perf"* ]]
}

@test "a Python before 3.12 is not said to have been switched on, and its advice helps" {
	needs /usr/bin/python3
	/usr/bin/python3 -c 'import sys; assert sys.version_info < (3, 12)' || skip "the system's Python is newer"
	write_module
	profiled /usr/bin/python3 main.py
	[[ $stderr != *PYTHONPERFSUPPORT* && $stderr == *"3.12 or newer"* ]]
	advice -m
	/usr/bin/python3 "${words[@]}" main.py | grep -q 'main.py:3(dedupe)'
}
