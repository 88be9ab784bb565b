core_sources += files(
  'doctor.c',
  'self_test.c',
)
