core_sources += files(
  'budget.c',
  'find_code.c',
  'find_locks.c',
  'find_system.c',
  'findings.c',
  'folder.c',
  'roles.c',
  'saved.c',
  'stacks.c',
)
