core_sources += files(
  'pclntab.c',
)
