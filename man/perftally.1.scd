perftally(1)

# NAME

perftally - hardware counters you can trust

# SYNOPSIS

*perftally* _COMMAND_ [_OPTION_]... [_OPERAND_]...++
*perftally help* [_COMMAND_]++
*perftally --version*

# DESCRIPTION

perftally counts and samples what the CPU and the kernel do. It finds out how
many counters are free and who has the rest, plans around them, and says what
every number is worth. On a machine without a PMU it does all that software
events allow.

Commands that report take *--format* text, json, csv, markdown or html, and *-o*
_FILE_.

# COMMANDS

@COMMANDS@

# STATUSES

Every value has one, and a derived value takes the worst of its inputs'.

*exact*
	Counted for the whole run, and verified to have been.

*estimated*
	Extrapolated from a part of the run, which its coverage gives.

*simulated*
	From Valgrind, not from hardware.

*partial*
	Counting was cut short, so this is a lower bound.

*not-counted*, *unsupported*, *denied*
	There is no value: null in JSON, and never 0.

# WAITS

*perftally record --wall* adds these events, in nanoseconds. Without root, only
long sleeps are sure to have stacks, and there is no *waking-time*.

*asleep-time*
	A thread was blocked at this stack.

*queued-time*
	It was ready to run there, but had no CPU.

*waking-time*
	This stack ended another thread's sleep of that length.

*parked-time*
	A goroutine waited at this stack, on no thread. It is an estimate.

# RANGES OF TIME

*--time* takes times from the start of a recording, as in _2s-_, _-500ms_ or
_1s-1.5s_; percentages, as in _10%-50%_; several of those with commas; or
seconds on the recording's clock, as in _1234.5,1236_.

# EXIT STATUS

A command that perftally wraps gives its own status, or 128 plus the number of
the signal that ended it. Otherwise:

*0*
	Success.

*1*
	A report was made from damaged input. For the gates of *bench*, a regression;
	*2* is an open verdict there, and *3* a command that failed.

*125*
	perftally itself failed, or was called wrongly.

*126*, *127*
	The command cannot be executed, or was not found.

# ENVIRONMENT

*PERFTALLY_NO_RANK*
	If it is set, perftally is no rank of a job, whatever *mpirun* or *srun* says.

*PERFTALLY_CATALOG*
	The catalog of vendors' events and metrics, in place of the installed one.
	Empty means none.

*PERFTALLY_PERF_VERSION*
	The perf whose layouts and default events *perftally stat* gives with *-x*,
	*-j* or *-B*, or through a link named _perf_: 6.1, the default, or 7.3.

*XDG_DATA_HOME*, *XDG_CACHE_HOME*
	Where imported catalogs, and the binaries and JITs' maps of recordings, are kept: in a
	folder _perftally_, by default under _~/.local/share_ and _~/.cache_.

*DEBUGINFOD_URLS*
	Servers from which reports download missing debug files, binaries and
	sources. Without it, they use no network. *DEBUGINFOD_TIMEOUT* (10) and
	*DEBUGINFOD_MAXTIME* (120) are the seconds that a server may stall, and that
	a download may take.

*NO_COLOR*
	Switches colour off.

*TMPDIR*
	Where scratch files go, if it is an absolute path. They are removed even if
	perftally is killed.

*NODE_OPTIONS*, *JAVA_TOOL_OPTIONS*, *PYTHONPERFSUPPORT*
	*perftally profile* adds to these in the runs that it samples, so that node,
	the JVM and Python name their functions; *--keep-environment* sets none.

*CC*
	The compiler for *perftally kernel run*.

# SEE ALSO

*libperftally*(3), *perf_event_open*(2), *perf*(1)

The manual is in

_@DOCS@_.
