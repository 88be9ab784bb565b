core_sources += files(
  'inventory.c',
  'monitor.c',
  'roster.c',
  'textfile.c',
  'totals.c',
  'watch.c',
)
