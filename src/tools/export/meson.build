core_sources += files(
  'export.c',
  'inventory.c',
  'monitor.c',
  'roster.c',
  'textfile.c',
  'totals.c',
  'watch.c',
)
