core_sources += files(
  'advice.c',
  'shares.c',
  'thresholds.c',
  'tree.c',
)
