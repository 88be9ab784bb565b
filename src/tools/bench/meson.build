core_sources += files(
  'contest.c',
  'hyperfine.c',
  'saved.c',
  'schedule.c',
  'tap.c',
  'trials.c',
  'verdict.c',
)
