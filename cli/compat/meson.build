cli_sources += files(
  'android.c',
  'perf_events.c',
  'perf_layout.c',
  'perf_metrics.c',
  'perf_version.c',
  'simpleperf.c',
)
