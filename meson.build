project('perftally', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'],
)

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPERFTALLY_VERSION="@0@"'.format(meson.project_version()),
  # Makes sqrt() an instruction, so that the command does without libm.
  '-fno-math-errno',
  compiler.get_supported_arguments(
    '-Wformat=2', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wundef',
    '-Wimplicit-fallthrough',
    # Structs here are made to be zero where an initialiser stops.
    '-Wno-missing-field-initializers',
    # Notes on how GCC before 4.4 passed a long double in a union, which no public call does.
    '-Wno-psabi',
  ),
  language: 'c',
)

core_sources = []
# What only programs that link libperftally need.
api_sources = []
subdir('lib/regions')
subdir('lib/self')
subdir('src')
subdir('cli')
perftally = executable('perftally', cli_sources, dependencies: core, install: true)
# For `make static`. It shares the objects of the usual command, and so is made in a moment.
if not get_option('bind_libraries')
  static_flags = run_command('pkg-config', '--static', '--libs', 'jansson', 'libbpf', 'libdw',
    'capstone', 'libzstd', 'liblzma', check: false).stdout().split()
  executable('perftally-static', bound_sources,
    objects: perftally.extract_all_objects(recursive: false),
    c_args: '-DBIND_LIBRARIES',
    dependencies: core.partial_dependency(compile_args: true, includes: true),
    link_with: core_library,
    link_args: ['-static', '-lpfm', '-lstdc++', '-lm', static_flags],
    build_by_default: false,
  )
endif
# Unless an option names its source, this downloads; so it is made only when asked for.
if not meson.is_cross_build()
  custom_target('perftally.catalog', output: 'perftally.catalog',
    command: [find_program('scripts/compile-catalog'), perftally, '@OUTPUT@', get_option('pmu_events')],
    build_by_default: get_option('pmu_events') != '',
    console: true,
    install: true, install_dir: data_folder,
  )
endif
subdir('lib')
subdir('man')
subdir('completion')
subdir('systemd')
if get_option('tests')
  subdir('examples')
  subdir('tests')
  subdir('bench')
endif
