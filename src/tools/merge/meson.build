core_sources += files(
  'merge.c',
  'notes.c',
  'parts.c',
  'rank_set.c',
  'selection.c',
  'sums.c',
)
