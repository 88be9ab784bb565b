cli_sources += files(
  'record.c',
  'summary.c',
)
