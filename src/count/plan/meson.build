core_sources += files(
  'bin.c',
  'bound.c',
  'packing.c',
  'plan.c',
  'residents.c',
  'rules.c',
)
