core_sources += files(
  'complaints.c',
  'csv.c',
  'escape.c',
  'flame.c',
  'html.c',
  'json.c',
  'markdown.c',
  'plot.c',
  'report.c',
  'sheet.c',
  'text.c',
)
