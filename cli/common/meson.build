cli_sources += files(
  'delivery.c',
  'endings.c',
  'metric_request.c',
  'options.c',
  'progress.c',
  'ranks.c',
  'recorded.c',
  'synopsis.c',
  'tasks.c',
)
