core_sources += files(
  'outer.c',
  'programs.c',
  'unwinder.c',
)
