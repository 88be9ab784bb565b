cmocka = dependency('cmocka', required: false)
if not cmocka.found() or meson.is_cross_build()
  subdir_done()
endif

foreach name, helpers : {
  'book': [],
  'catalog': [],
  'code': [],
  'code-graphs': [],
  'derived': ['fixture.c'],
  'diff': [],
  'events': ['fixture.c'],
  'formulas': [],
  'hotspots': [],
  'import-lines': [],
  'import-styles': [],
  'jit': ['fixture.c'],
  'ledger': [],
  'models': ['fixture.c', 'processor.c'],
  'recordings': ['tape.c'],
  'report': [],
  'sample_sums': ['tape.c'],
  'slices': [],
  'spread': [],
  'unwind': [],
  'verdicts': [],
}
  test(name, executable('test-' + name, name + '.c', helpers, dependencies: [core, cmocka]),
    timeout: 600)
endforeach

test('base', executable('test-base', 'base.c', dependencies: [core, cmocka],
  link_args: '-Wl,--wrap=realloc'), timeout: 600)

test('encodings', executable('test-encodings', 'encodings.c', 'fixture.c', 'processor.c',
  dependencies: [core, cmocka, compiler.find_library('pfm')]), timeout: 600)

test('sampling', executable('test-sampling', 'sampling.c', 'fixture.c',
  dependencies: [core, cmocka], link_args: '-Wl,--wrap=host_perf_open,--wrap=trial_watch'),
  timeout: 600)

test('recorder', executable('test-recorder', 'recorder.c', 'fixture.c', dependencies: [core, cmocka],
  link_args: '-Wl,--wrap=host_perf_open,--wrap=ring_event_id,--wrap=ring_share,--wrap=host_bell_add'),
  timeout: 600)

# For tests/cli/branches.bats.
executable('trace-branches', 'trace-branches.c', dependencies: core)

# For tests/cli/names.bats.
executable('look-up', 'look-up.c', dependencies: core)

# For tests/cli/bench-oracle.bats.
executable('arithmetic', 'arithmetic.c', dependencies: core)

subject = executable('subject', '../workloads/callers.c', link_args: '-Wl,--build-id',
  override_options: ['b_sanitize=none', 'optimization=2', 'debug=true'])
test('symbols', executable('test-symbols', 'symbols.c', 'fixture.c', dependencies: [core, cmocka]),
  args: subject, timeout: 600)
