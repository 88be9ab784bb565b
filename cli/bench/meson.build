cli_sources += files(
  'bench.c',
  'commands.c',
  'formulas.c',
  'metrics.c',
  'notes.c',
  'plots.c',
  'report.c',
  'tree.c',
)
