core_sources += files(
  'frames.c',
  'history.c',
  'load.c',
  'places.c',
  'space.c',
  'wall_time.c',
  'window.c',
)
