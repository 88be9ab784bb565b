cli_sources += files(
  'holders.c',
)
