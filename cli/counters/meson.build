cli_sources += files(
  'counters.c',
)
