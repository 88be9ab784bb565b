core_sources += files(
  'tune.c',
)
