cli_sources += files(
  'bench.c',
  'plots.c',
  'report.c',
)
