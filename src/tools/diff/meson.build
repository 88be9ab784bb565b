core_sources += files(
  'diff.c',
)
