core_sources += files(
  'app.c',
  'events.c',
  'lines.c',
  'metrics.c',
  'notes.c',
  'passes.c',
  'ranks.c',
  'regions.c',
  'request.c',
  'stat.c',
  'substitutes.c',
  'tables.c',
)
