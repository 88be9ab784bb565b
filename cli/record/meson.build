cli_sources += files(
  'record.c',
)
