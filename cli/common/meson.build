cli_sources += files(
  'census.c',
  'counting.c',
  'delivery.c',
  'metric_request.c',
  'options.c',
  'progress.c',
  'ranks.c',
  'recorded.c',
  'synopsis.c',
  'tuning.c',
)
