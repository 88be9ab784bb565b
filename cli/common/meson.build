cli_sources += files(
  'delivery.c',
  'metric_request.c',
  'options.c',
  'progress.c',
  'ranks.c',
  'recorded.c',
  'synopsis.c',
)
