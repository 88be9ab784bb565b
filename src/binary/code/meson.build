core_sources += files(
  'arm64.c',
  'body.c',
  'chain.c',
  'decoder.c',
  'flow.c',
  'nest.c',
  'outline.c',
  'ratio.c',
  'slots.c',
  'syntax.c',
  'tables.c',
  'x86.c',
)
