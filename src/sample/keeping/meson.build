core_sources += files(
  'binaries.c',
  'commands.c',
  'holds.c',
  'jits.c',
  'routes.c',
)
