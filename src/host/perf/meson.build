core_sources += files(
  'direct.c',
  'direct_guard.c',
  'inspector.c',
  'perf.c',
  'references.c',
  'ring.c',
)
