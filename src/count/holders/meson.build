core_sources += files(
  'holders.c',
  'inspected.c',
  'listed.c',
  'naming.c',
  'rivals.c',
)
