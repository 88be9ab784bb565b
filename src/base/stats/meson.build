core_sources += files(
  'block.c',
  'gaps.c',
  'looks.c',
  'maths.c',
  'recurrence.c',
  'shift.c',
  'slices.c',
  'spread.c',
  'steps.c',
)
