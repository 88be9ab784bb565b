core_sources += files(
  'store.c',
  'summary.c',
  'tables.c',
)

api_sources += files(
  'marks.c',
  'session.c',
)
