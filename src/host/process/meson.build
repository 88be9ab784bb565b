core_sources += files(
  'child.c',
  'control.c',
  'descendants.c',
  'program.c',
  'replay.c',
  'spawner.c',
  'streams.c',
  'supervisor.c',
)
