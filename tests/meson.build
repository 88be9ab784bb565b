subdir('workloads')
subdir('unit')
subdir('holders')
