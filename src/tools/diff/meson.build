core_sources += files(
  'diff.c',
  'result.c',
)
