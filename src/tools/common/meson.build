core_sources += files(
  'endings.c',
  'membership.c',
  'tasks.c',
)
