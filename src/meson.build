core_headers = include_directories('.', '..', '../include')
embed_file = find_program('../scripts/embed-file')

subdir('base')
subdir('base/stats')
subdir('binary/code')
subdir('binary/distribution')
subdir('binary/go')
subdir('binary/jit')
subdir('binary/perfdata')
subdir('binary/symbols')
subdir('binary/unwind')
subdir('count/counters')
subdir('count/engine')
subdir('count/holders')
subdir('count/metrics')
subdir('count/plan')
subdir('count/tracking')
subdir('count/tune')
subdir('events')
subdir('events/catalog')
subdir('events/formula')
subdir('host')
subdir('host/machine')
subdir('host/perf')
subdir('host/process')
subdir('host/storage')
subdir('report')
subdir('sample/branches')
subdir('sample/hotspots')
subdir('sample/keeping')
subdir('sample/loops')
subdir('sample/record')
subdir('sample/samples')
subdir('sample/unwinding')
subdir('sample/wall')
subdir('sample/waits')
subdir('tools/bench')
subdir('tools/common')
subdir('tools/diff')
subdir('tools/doctor')
subdir('tools/export')
subdir('tools/imports')
subdir('tools/inventory')
subdir('tools/merge')
subdir('tools/microbench')
subdir('tools/profile')
subdir('tools/profile/run')
subdir('tools/record')
subdir('tools/report')
subdir('tools/stat')
subdir('tools/topdown')
subdir('tools/tune')

heavy_libraries = [compiler.find_library('pfm', has_headers: 'perfmon/pfmlib.h'), dependency('jansson')]
heavy_libraries += [dependency('libbpf', version: '>= 0.8'), dependency('libelf')]
# Only the command needs these, and never the installed library.
sampling_libraries = [dependency('libdw'), dependency('capstone'), dependency('libzstd'),
  dependency('liblzma')]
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
foreach heavy : sampling_libraries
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
  input: 'host/perf/inspector.bpf.c', output: 'inspector.bpf.inc', depfile: 'inspector.bpf.inc.d',
  command: [find_program('../scripts/embed-bpf'), '@OUTPUT@', find_program('clang', native: true),
            '-Wall', '-I@CURRENT_SOURCE_DIR@', '@INPUT@'],
)

core_sources += custom_target('jvm_agent.inc',
  input: 'binary/jit/jvm_agent.c', output: 'jvm_agent.inc', depfile: 'jvm_agent.inc.d',
  command: [find_program('../scripts/embed-module'), '@OUTPUT@', compiler.cmd_array(),
            '-Wall', '-I@CURRENT_SOURCE_DIR@', '@INPUT@'],
)

core_sources += custom_target('flame.html.inc', input: 'report/flame.html', output: 'flame.html.inc',
  command: [embed_file, '@OUTPUT@', '@INPUT@'],
)

# In a header, so that a new prefix rebuilds one file.
data_folder = get_option('prefix') / get_option('datadir') / 'perftally'
installation = configuration_data()
installation.set_quoted('DATA_FOLDER', data_folder)
installation.set_quoted('DATA_FROM_PROGRAMS', run_command('realpath', '-ms',
  '--relative-to', get_option('prefix') / get_option('bindir'), data_folder,
  check: true).stdout().strip())
configure_file(output: 'installation.h', configuration: installation)

core_library = static_library('core', core_sources,
  c_args: core_arguments,
  include_directories: core_headers,
  dependencies: core_libraries,
  gnu_symbol_visibility: 'hidden',
)
# The files that differ when libraries are linked. With these before it, the core serves for a
# static command too. If one were missed, library_open() would be undefined there.
bound_sources = files(run_command('grep', '-rlE', '--include=*.c', 'LIBRARY_DEFINE|BIND_LIBRARIES',
  meson.current_source_dir(), check: true).stdout().strip().split('\n'))

core = declare_dependency(
  link_with: core_library,
  include_directories: core_headers,
  dependencies: core_libraries,
)
