cli_sources += files(
  'annotate.c',
  'report.c',
  'tables.c',
)
