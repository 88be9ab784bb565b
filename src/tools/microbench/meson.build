core_sources += files(
  'count.c',
  'expected.c',
  'launcher.c',
  'program.c',
)

# The generator also runs during the build, to write the built-in micro-benchmarks for the command.
generator_sources = files(
  'arm64.c',
  'builtin.c',
  'dialect.c',
  'generator.c',
  'language.c',
  'microbench.c',
  'x86.c',
)
generator_sources += custom_target('harness.h.inc', input: 'harness.h', output: 'harness.h.inc',
  command: [embed_file, '@OUTPUT@', '@INPUT@'],
)
core_sources += generator_sources
write_builtins = executable('write-builtins', '../../../scripts/write-builtins.c', generator_sources,
  '../../base/arena.c', '../../base/error.c', '../../base/text.c', '../../base/vec.c',
  c_args: '-D_GNU_SOURCE',
  include_directories: core_headers,
  override_options: ['b_sanitize=none', 'warning_level=1', 'optimization=0'],
  native: true,
)
core_sources += custom_target('builtins.inc', output: 'builtins.inc', capture: true,
  command: [write_builtins, host_machine.cpu_family()],
)
