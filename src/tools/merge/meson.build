core_sources += files(
  'parts.c',
  'rank_set.c',
  'scanner.c',
  'selection.c',
  'sums.c',
)
