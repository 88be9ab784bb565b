# Only tests/fuzz/run builds these, with clang, and links them with the objects that they need.
fuzz_cmocka = dependency('cmocka', required: false)
if fuzz_cmocka.found() and not meson.is_cross_build()
  static_library('targets', 'binaries.c', 'counts.c', 'fuzz.c', 'kernels.c', 'languages.c', 'samples.c',
    '../unit/fixture.c',
    dependencies: [core.partial_dependency(compile_args: true, includes: true), fuzz_cmocka],
    build_by_default: false,
  )
endif
