core_sources += files(
  'contest.c',
  'hyperfine.c',
  'saved.c',
  'tap.c',
  'trials.c',
  'verdict.c',
)
