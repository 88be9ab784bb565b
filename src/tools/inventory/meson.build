core_sources += files(
  'capacities.c',
  'catalog_events.c',
  'entries.c',
  'holdings.c',
  'listing.c',
  'metrics.c',
  'models.c',
)
