core_sources += files(
  'branches.c',
  'circuits.c',
  'origins.c',
  'trips.c',
)
