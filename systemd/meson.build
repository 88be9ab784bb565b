# systemd looks in lib/, whatever the libraries' folder is.
configure_file(input: 'perftally-export.service.in', output: 'perftally-export.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)
