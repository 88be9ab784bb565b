subdir('workloads')
subdir('holders')
