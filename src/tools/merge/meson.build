core_sources += files(
  'parts.c',
  'rank_set.c',
  'selection.c',
  'sums.c',
)
