core_sources += files(
  'expression.c',
  'landmarks.c',
  'returns.c',
  'walk.c',
)
