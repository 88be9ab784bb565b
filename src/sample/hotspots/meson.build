core_sources += files(
  'accesses.c',
  'calltree.c',
  'diff.c',
  'diff_gather.c',
  'diff_match.c',
  'diff_namesakes.c',
  'exports.c',
  'flames.c',
  'labels.c',
  'ranking.c',
  'share.c',
  'stackfile.c',
)
