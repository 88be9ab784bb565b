cli_sources += files(
  'counting.c',
  'page.c',
  'profile.c',
  'report.c',
  'report_compare.c',
  'report_view.c',
  'runs.c',
  'sampling.c',
  'steps.c',
)
