core_sources += files(
  'arena.c',
  'cpus.c',
  'dictionary.c',
  'error.c',
  'library.c',
  'lookup.c',
  'memstream.c',
  'pattern.c',
  'reading.c',
  'text.c',
  'vec.c',
  'words.c',
)
