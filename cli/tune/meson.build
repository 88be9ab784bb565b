cli_sources += files(
  'tune.c',
)
