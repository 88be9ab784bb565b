cli_sources += files(
  'breakdown.c',
  'import.c',
  'measure.c',
  'notes.c',
  'report.c',
  'saved.c',
  'topdown.c',
)
