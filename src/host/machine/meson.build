core_sources += files(
  'access.c',
  'capture.c',
  'checkup.c',
  'cpu.c',
  'identifier.c',
  'machine.c',
  'tenants.c',
  'topology.c',
  'tsc.c',
)
