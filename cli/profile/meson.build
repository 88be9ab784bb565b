cli_sources += files(
  'compare.c',
  'counting.c',
  'figures.c',
  'page.c',
  'profile.c',
  'report.c',
  'runs.c',
  'sampling.c',
  'steps.c',
)
