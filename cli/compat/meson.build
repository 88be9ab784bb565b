cli_sources += files(
  'perf.c',
  'perf_defaults.c',
  'perf_layout.c',
  'perf_metrics.c',
  'perf_sheet.c',
  'perf_version.c',
  'simpleperf.c',
)
