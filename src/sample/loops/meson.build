core_sources += files(
  'anatomy.c',
  'atlas.c',
  'lines.c',
  'listing.c',
  'loops.c',
  'routine.c',
  'sources.c',
)
