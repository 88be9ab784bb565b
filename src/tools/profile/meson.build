core_sources += files(
  'budget.c',
  'comparison.c',
  'diagnosis.c',
  'find_code.c',
  'find_locks.c',
  'find_system.c',
  'folder.c',
  'inquiry.c',
  'roles.c',
  'saved.c',
  'stacks.c',
)
