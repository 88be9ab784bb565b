core_sources += files(
  'goroutines.c',
  'ledger.c',
  'looks.c',
  'places.c',
  'sightings.c',
  'timekeeper.c',
)
