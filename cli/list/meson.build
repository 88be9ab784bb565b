cli_sources += files(
  'list.c',
  'metrics.c',
  'vendor.c',
)
