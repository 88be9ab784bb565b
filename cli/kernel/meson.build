cli_sources += files(
  'kernel.c',
  'report.c',
)
