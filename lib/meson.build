# libperftally as it is installed. The command links the core instead, and needs none of this.
soversion = meson.project_version().split('.')[0]
public_headers = include_directories('../include')

api_library = static_library('api', api_sources,
  include_directories: core_headers,
  gnu_symbol_visibility: 'hidden',
)

sealed = custom_target('perftally.o',
  input: [api_library, core_library], output: 'perftally.o',
  command: [find_program('../scripts/seal-library'), '@OUTPUT@', find_program('objcopy'), '@INPUT@',
            compiler.cmd_array()],
)
static_perftally = static_library('perftally', sealed, include_directories: public_headers,
  install: true)
installed_perftally = static_perftally

if get_option('default_library') != 'static'
  installed_perftally = shared_library('perftally',
    # In place of the core's own copy.
    '../src/host/perf/direct_guard.c', c_args: '-DIN_SHARED_LIBRARY', gnu_symbol_visibility: 'hidden',
    link_whole: api_library,
    dependencies: core,
    # Threads run a destructor of ours when they end, so the library must stay loaded.
    link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'perftally.map',
                '-Wl,-z,nodelete', '-Wl,-z,now'],
    link_depends: 'perftally.map',
    version: meson.project_version(),
    soversion: soversion,
    install: true,
  )
endif

# For programs in this tree that use it as others would.
libperftally = declare_dependency(
  link_with: static_perftally,
  include_directories: public_headers,
  dependencies: library_needs,
)

install_headers('../include/perftally.h', '../include/perftally.hpp',
                '../include/perftally-gbench.hpp')

static_needs = get_option('bind_libraries') ? ['pfm', 'jansson', 'bpf', 'elf', 'z'] : ['dl']
static_needs += ['pthread', 'm']
static_flags = []
foreach name : static_needs
  static_flags += '-l' + name
endforeach

import('pkgconfig').generate(
  name: 'perftally',
  description: 'Hardware counters you can trust',
  libraries: static_perftally,
  libraries_private: get_option('bind_libraries') ? library_needs : static_flags,
)

include_from_lib = run_command('realpath', '-ms',
  '--relative-to', get_option('prefix') / get_option('libdir'),
  get_option('prefix') / get_option('includedir'), check: true).stdout().strip()
foreach name : ['perftallyConfig.cmake', 'perftallyConfigVersion.cmake']
  configure_file(input: name + '.in', output: name,
    configuration: {
      'version': meson.project_version(),
      'soversion': soversion,
      'include_from_lib': include_from_lib,
      'static_needs': ';'.join(static_needs),
    },
    format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake' / 'perftally',
  )
endforeach
