core_sources += files(
  'claims.c',
  'load.c',
  'output.c',
  'place.c',
  'replace.c',
  'scratch.c',
  'storage.c',
)
