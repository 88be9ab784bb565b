# Programs whose counts are known by construction. Sanitizers would add counts of their own.
# Nor do they name the build's folder, which would make a lab's guest run differently in each.
nameless = '-fdebug-prefix-map=' + meson.project_build_root() + '=.'
foreach name : [
  'as-nobody',
  'callers',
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
  'trips',
  'waits',
]
  executable(name, name + '.c', c_args: nameless,
    override_options: ['b_sanitize=none', 'optimization=2'])
endforeach

if host_machine.cpu_family() == 'x86_64'
  executable('stalls', 'stalls.c', c_args: nameless,
    override_options: ['b_sanitize=none', 'optimization=2'])
endif

foreach name, pointers : {'call-shapes': 'no-omit', 'call-shapes-frameless': 'omit'}
  executable(name, 'call-shapes.c', c_args: ['-g', '-f' + pointers + '-frame-pointer', nameless],
    override_options: ['b_sanitize=none', 'optimization=0'])
endforeach

executable('stack-shapes', 'stack-shapes.c', c_args: ['-fomit-frame-pointer', nameless],
  dependencies: dependency('threads'), override_options: ['b_sanitize=none', 'optimization=2'])

executable('branch-shapes', 'branch-shapes.c', c_args: nameless,
  override_options: ['b_sanitize=none', 'optimization=1', 'debug=true'])

executable('planted', 'planted.c', c_args: nameless, dependencies: dependency('threads'),
  override_options: ['b_sanitize=none', 'optimization=1', 'debug=true'])

if host_machine.cpu_family() == 'x86_64'
  executable('mispredicts', 'mispredicts.c', c_args: nameless,
    override_options: ['b_sanitize=none', 'optimization=1', 'debug=true'])
  executable('rdpmc-cost', 'rdpmc-cost.c', c_args: nameless,
    override_options: ['b_sanitize=none', 'optimization=2'])
endif

mpich = dependency('mpich', method: 'pkg-config', required: false, include_type: 'system')
if mpich.found()
  executable('mpi-sum', 'mpi-sum.c', dependencies: mpich,
    override_options: ['b_sanitize=none', 'optimization=1', 'debug=true'])
endif

if host_machine.cpu_family() == 'x86_64'
  executable('shifting', 'shifting.c', c_args: nameless, dependencies: compiler.find_library('m'),
    override_options: ['b_sanitize=none', 'optimization=2'])
endif
