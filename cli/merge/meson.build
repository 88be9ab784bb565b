cli_sources += files(
  'merge.c',
  'notes.c',
  'report.c',
)
