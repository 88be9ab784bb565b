core_sources += files(
  'frames.c',
  'history.c',
  'outermost.c',
  'places.c',
  'profile.c',
  'space.c',
)
