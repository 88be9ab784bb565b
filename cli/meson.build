cli_sources = files(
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
