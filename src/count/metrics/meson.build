core_sources += files(
  'binding.c',
  'book.c',
  'builtin.c',
  'circumstances.c',
  'compiler.c',
  'compute.c',
  'derived.c',
  'own.c',
  'select.c',
  'set.c',
  'stand_ins.c',
)
