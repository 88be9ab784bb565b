core_sources += files(
  'advice.c',
  'breakdown.c',
  'notes.c',
  'saved.c',
  'shares.c',
  'tables.c',
  'topdown.c',
)
