core_sources += files(
  'counting.c',
  'profile.c',
  'profiler.c',
  'reruns.c',
  'sampling.c',
  'steps.c',
  'window.c',
)
