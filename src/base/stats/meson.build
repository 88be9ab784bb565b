core_sources += files(
  'block.c',
  'gaps.c',
  'maths.c',
  'recurrence.c',
  'shift.c',
  'slices.c',
  'spread.c',
  'steps.c',
)
