cli_sources += files(
  'kernel.c',
  'measure.c',
  'options.c',
  'program.c',
  'report.c',
)
