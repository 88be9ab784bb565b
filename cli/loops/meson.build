cli_sources += files(
  'branches.c',
  'loops.c',
  'report.c',
  'words.c',
)
