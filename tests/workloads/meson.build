# Programs whose counts are known by construction. Sanitizers would add counts of their own.
foreach name : [
  'as-nobody',
  'churn',
  'deny-perf',
  'hold',
  'keep',
  'phased',
  'selfcount',
  'spin',
  'switches',
  'threads',
  'touch-pages',
]
  executable(name, name + '.c', override_options: ['b_sanitize=none', 'optimization=2'])
endforeach
