core_sources += files(
  'cores.c',
  'frequency.c',
  'journal.c',
  'knob.c',
  'prefetchers.c',
  'probes.c',
  'settings.c',
  'tuner.c',
)
