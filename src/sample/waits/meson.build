core_sources += files(
  'contention.c',
  'roll_calls.c',
  'stalls.c',
  'teams.c',
  'timetable.c',
)
