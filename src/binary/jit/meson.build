core_sources += files(
  'code.c',
  'dump.c',
  'inlining.c',
  'map.c',
  'naming.c',
  'outline.c',
  'runtime.c',
  'sources.c',
)
