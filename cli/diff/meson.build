cli_sources += files(
  'diff.c',
  'report.c',
)
