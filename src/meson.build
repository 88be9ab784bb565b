core_sources = files(
  'base/arena.c',
  'base/cpus.c',
  'base/error.c',
  'base/library.c',
  'base/lookup.c',
  'base/pattern.c',
  'base/reading.c',
  'base/text.c',
  'base/vec.c',
  'base/words.c',
  'catalog/catalog.c',
  'catalog/collection.c',
  'catalog/encoding.c',
  'catalog/entries.c',
  'catalog/factors.c',
  'catalog/file.c',
  'catalog/fit.c',
  'catalog/folders.c',
  'catalog/imports.c',
  'catalog/intel.c',
  'catalog/levels.c',
  'catalog/mapfile.c',
  'catalog/overlay.c',
  'catalog/places.c',
  'catalog/reader.c',
  'catalog/source.c',
  'catalog/telemetry.c',
  'catalog/write.c',
  'compare/contest.c',
  'compare/hyperfine.c',
  'compare/saved.c',
  'compare/tap.c',
  'compare/trials.c',
  'compare/verdict.c',
  'counters/account.c',
  'counters/arrange.c',
  'counters/bank.c',
  'counters/capacity.c',
  'counters/census.c',
  'counters/confirm.c',
  'counters/group.c',
  'counters/stock.c',
  'counters/survey.c',
  'counters/trial.c',
  'engine/attach.c',
  'engine/births.c',
  'engine/chase.c',
  'engine/ends.c',
  'engine/experiment.c',
  'engine/harvest.c',
  'engine/hotplug.c',
  'engine/interference.c',
  'engine/job.c',
  'engine/ledger.c',
  'engine/lineage.c',
  'engine/meter.c',
  'engine/results.c',
  'engine/rotor.c',
  'engine/rounds.c',
  'engine/run.c',
  'engine/series.c',
  'engine/simulation.c',
  'engine/sites.c',
  'engine/usage.c',
  'events/arm.c',
  'events/breakpoint.c',
  'events/edit.c',
  'events/errata.c',
  'events/event.c',
  'events/generic.c',
  'events/owners.c',
  'events/parse.c',
  'events/pfm.c',
  'events/probe.c',
  'events/resolve.c',
  'events/terms.c',
  'events/tracepoint.c',
  'formula/parse.c',
  'formula/program.c',
  'formula/ranges.c',
  'formula/references.c',
  'formula/scan.c',
  'events/vendor.c',
  'holders/holders.c',
  'holders/inspected.c',
  'holders/listed.c',
  'holders/naming.c',
  'holders/rivals.c',
  'host/cgroups.c',
  'host/child.c',
  'host/control.c',
  'host/crew.c',
  'host/descendants.c',
  'host/direct.c',
  'host/files.c',
  'host/guardian.c',
  'host/identity.c',
  'host/inspector.c',
  'host/memory.c',
  'host/open.c',
  'host/output.c',
  'host/owner.c',
  'host/perf.c',
  'host/processes.c',
  'host/program.c',
  'host/references.c',
  'host/replay.c',
  'host/ring.c',
  'host/sched.c',
  'host/signature.c',
  'host/spawner.c',
  'host/storage.c',
  'host/supervisor.c',
  'host/tasks.c',
  'host/usage.c',
  'hotspots/accesses.c',
  'hotspots/calltree.c',
  'hotspots/exports.c',
  'hotspots/filter.c',
  'hotspots/flames.c',
  'hotspots/labels.c',
  'hotspots/ranking.c',
  'hotspots/share.c',
  'imports/archive.c',
  'imports/blocks.c',
  'imports/dictionary.c',
  'imports/grouping.c',
  'imports/lines.c',
  'imports/matcher.c',
  'imports/numbers.c',
  'imports/own.c',
  'imports/perf_csv.c',
  'imports/perf_json.c',
  'imports/perf_text.c',
  'imports/reader.c',
  'imports/record.c',
  'imports/spelling.c',
  'imports/surroundings.c',
  'machine/access.c',
  'machine/capture.c',
  'machine/checkup.c',
  'machine/cpu.c',
  'machine/identifier.c',
  'machine/machine.c',
  'machine/tenants.c',
  'machine/topology.c',
  'metrics/book.c',
  'metrics/builtin.c',
  'metrics/compiler.c',
  'metrics/compute.c',
  'metrics/binding.c',
  'metrics/circumstances.c',
  'metrics/derived.c',
  'metrics/own.c',
  'metrics/select.c',
  'metrics/set.c',
  'perfdata/bytes.c',
  'perfdata/preface.c',
  'perfdata/writer.c',
  'perfdata/writer_records.c',
  'perfdata/decode.c',
  'perfdata/features.c',
  'perfdata/header.c',
  'perfdata/input.c',
  'perfdata/reader.c',
  'perfdata/simpleperf.c',
  'perfdata/stream.c',
  'perfdata/zstd.c',
  'plan/bin.c',
  'plan/bound.c',
  'plan/packing.c',
  'plan/plan.c',
  'plan/rules.c',
  'regions/store.c',
  'regions/summary.c',
  'regions/tables.c',
  'report/complaints.c',
  'report/csv.c',
  'report/escape.c',
  'report/flame.c',
  'report/html.c',
  'report/json.c',
  'report/markdown.c',
  'report/plot.c',
  'report/report.c',
  'report/sheet.c',
  'report/text.c',
  'self/reader.c',
  'self/setup.c',
  'self/span.c',
  'stats/looks.c',
  'stats/maths.c',
  'stats/shift.c',
  'stats/slices.c',
  'stats/spread.c',
  'topdown/advice.c',
  'topdown/shares.c',
  'topdown/thresholds.c',
  'topdown/tree.c',
  'tune/devfreq.c',
  'tune/journal.c',
  'tune/probes.c',
)

# What only programs that link libperftally need.
api_sources = files(
  'regions/marks.c',
  'regions/session.c',
  'self/counters.c',
  'self/inventory.c',
)

heavy_libraries = [compiler.find_library('pfm', has_headers: 'perfmon/pfmlib.h'), dependency('jansson')]
heavy_libraries += [dependency('libbpf', version: '>= 0.8'), dependency('libelf')]
# Only the command needs these, and never the installed library.
profile_libraries = [dependency('libdw'), dependency('capstone'), dependency('libzstd')]
heavy_libraries += dependency('libzstd', version: '>= 1.4')
core_arguments = []
core_libraries = []
foreach heavy : heavy_libraries
  if get_option('bind_libraries')
    core_libraries += heavy
  else
    core_libraries += heavy.partial_dependency(compile_args: true, includes: true)
  endif
endforeach
if get_option('bind_libraries')
  core_arguments += '-DBIND_LIBRARIES'
endif
# Unoptimised builds call sqrt(); others drop libm as unneeded.
core_libraries += compiler.find_library('m')

library_needs = core_libraries
foreach heavy : profile_libraries
  if get_option('bind_libraries')
    core_libraries += heavy
  else
    core_libraries += heavy.partial_dependency(compile_args: true, includes: true)
  endif
endforeach
if get_option('bind_libraries')
  # For __cxa_demangle(), which is written in C.
  core_libraries += compiler.find_library('stdc++')
endif

core_sources += custom_target('inspector.bpf.inc',
  input: 'host/inspector.bpf.c', output: 'inspector.bpf.inc', depfile: 'inspector.bpf.inc.d',
  command: [find_program('../scripts/embed-bpf'), '@OUTPUT@', find_program('clang', native: true),
            '-Wall', '-I@CURRENT_SOURCE_DIR@', '@INPUT@'],
)

core_sources += custom_target('flame.html.inc', input: 'report/flame.html', output: 'flame.html.inc',
  command: [find_program('../scripts/embed-file'), '@OUTPUT@', '@INPUT@'],
)

# In a header, so that a new prefix rebuilds one file.
data_folder = get_option('prefix') / get_option('datadir') / 'perftally'
installation = configuration_data()
installation.set_quoted('DATA_FOLDER', data_folder)
installation.set_quoted('DATA_FROM_PROGRAMS', run_command('realpath', '-ms',
  '--relative-to', get_option('prefix') / get_option('bindir'), data_folder,
  check: true).stdout().strip())
configure_file(output: 'installation.h', configuration: installation)

core_headers = include_directories('.', '../include')
core_library = static_library('core', core_sources,
  c_args: core_arguments,
  include_directories: core_headers,
  dependencies: core_libraries,
  gnu_symbol_visibility: 'hidden',
)
core = declare_dependency(
  link_with: core_library,
  include_directories: core_headers,
  dependencies: core_libraries,
)
