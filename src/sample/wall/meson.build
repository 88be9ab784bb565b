core_sources += files(
  'ledger.c',
  'looks.c',
  'places.c',
  'sightings.c',
  'timekeeper.c',
)
