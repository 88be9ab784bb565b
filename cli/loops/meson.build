cli_sources += files(
  'loops.c',
)
