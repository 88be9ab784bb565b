docs_folder = get_option('datadir') / 'doc' / 'perftally'
install_subdir('../docs', install_dir: docs_folder, strip_directory: true)

# `make install` brings scdoc; a build can do without.
scdoc = find_program('scdoc', required: false, native: true)
if not scdoc.found()
  subdir_done()
endif

# The command writes its own pages.
if meson.can_run_host_binaries()
  custom_target('man1', output: 'man1', depend_files: 'perftally.1.scd',
    command: [find_program('../scripts/write-manual'), perftally, '@OUTPUT@',
              get_option('prefix') / docs_folder],
    install: true, install_dir: get_option('mandir'),
  )
endif

# Each page, with the other names that lead to it.
foreach page, aliases : {
  'libperftally.3': ['tally_api_version', 'tally_error_free', 'tally_status_name'],
  'perftally-cpp.3': [],
  'tally_counters_open.3': [
    'tally_counters_are_direct', 'tally_counters_close', 'tally_counters_open_with',
    'tally_counters_passes', 'tally_counters_size',
  ],
  'tally_counters_read.3': ['tally_counters_explain', 'tally_counters_read_n'],
  'tally_counters_start.3': [
    'tally_counters_next_pass', 'tally_counters_pause', 'tally_counters_resume',
    'tally_counters_stop',
  ],
  'tally_pmus_measure.3': ['tally_holders_find', 'tally_holders_free', 'tally_pmus_free'],
  'tally_region_begin.3': ['tally_region_end', 'tally_region_enter', 'tally_region_leave'],
}
  section = page.split('.')[-1]
  folder = get_option('mandir') / 'man' + section
  custom_target(page, input: page + '.scd', output: page, command: scdoc,
    feed: true, capture: true, install: true, install_dir: folder)
  foreach alias : aliases
    install_symlink(alias + '.' + section, pointing_to: page, install_dir: folder)
  endforeach
endforeach
