cli_sources += files(
  'accesses.c',
  'report.c',
  'table.c',
  'trees.c',
  'view.c',
)
