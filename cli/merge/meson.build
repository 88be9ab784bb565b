cli_sources += files(
  'merge.c',
  'report.c',
)
