core_sources += files(
  'later.c',
  'reader.c',
  'registers.c',
  'setup.c',
  'span.c',
)

api_sources += files(
  'counters.c',
  'inventory.c',
  'later.c',
  'shortcut.c',
)
