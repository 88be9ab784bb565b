core_sources += files(
  'expression.c',
  'landmarks.c',
  'returns.c',
  'step.c',
  'walk.c',
)
