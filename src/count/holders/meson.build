core_sources += files(
  'holders.c',
  'inspected.c',
  'listed.c',
  'rivals.c',
  'sources.c',
)
