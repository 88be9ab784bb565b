cli_sources += files(
  'compare.c',
  'figures.c',
  'page.c',
  'profile.c',
  'report.c',
)
