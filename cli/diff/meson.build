cli_sources += files(
  'diff.c',
  'inputs.c',
  'report.c',
)
