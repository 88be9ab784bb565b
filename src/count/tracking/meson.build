core_sources += files(
  'births.c',
  'sheds.c',
  'tracker.c',
  'unwaited.c',
)
