core_sources += files(
  'frames.c',
  'history.c',
  'load.c',
  'outermost.c',
  'places.c',
  'space.c',
)
