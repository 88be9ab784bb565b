cli_sources += files(
  'complete.c',
  'complete_values.c',
  'main.c',
  'manual.c',
)
