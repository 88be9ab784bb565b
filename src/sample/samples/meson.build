core_sources += files(
  'frames.c',
  'history.c',
  'outermost.c',
  'places.c',
  'space.c',
  'sums.c',
)
