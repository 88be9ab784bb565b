core_sources += files(
  'accesses.c',
  'annotate.c',
  'annotation.c',
  'branches.c',
  'functions.c',
  'hotspots.c',
  'loop_words.c',
  'loops.c',
  'recorded.c',
  'recorded_notes.c',
  'trees.c',
  'view.c',
)
