cli_sources = files(
  'counters.c',
  'delivery.c',
  'doctor.c',
  'holders.c',
  'list.c',
  'main.c',
  'options.c',
  'stat.c',
  'stat_notes.c',
  'stat_report.c',
)
