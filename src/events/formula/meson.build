core_sources += files(
  'parse.c',
  'program.c',
  'ranges.c',
  'references.c',
  'scan.c',
)
