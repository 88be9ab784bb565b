core_sources += files(
  'contention.c',
  'stalls.c',
  'teams.c',
  'timetable.c',
)
