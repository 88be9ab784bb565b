core_sources += files(
  'account.c',
  'arrange.c',
  'bank.c',
  'capacity.c',
  'census.c',
  'confirm.c',
  'group.c',
  'survey.c',
  'trial.c',
)
