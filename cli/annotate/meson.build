cli_sources += files(
  'annotate.c',
  'tables.c',
)
