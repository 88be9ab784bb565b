core_sources += files(
  'code.c',
  'dump.c',
  'map.c',
  'naming.c',
  'outline.c',
  'runtime.c',
  'sources.c',
)
