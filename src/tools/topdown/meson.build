core_sources += files(
  'advice.c',
  'shares.c',
)
