cli_sources += files(
  'catalog.c',
)
