# The simulated PMU: see sim.c. The lab has a real kernel, and gets only the contract.
contract_sources = files(
  'contract/devices.c',
  'contract/lasting.c',
  'contract/limits.c',
  'contract/main.c',
  'contract/rig.c',
  'contract/scheduling.c',
  'contract/x86.c',
)
lab_contract_sources = [contract_sources, files('contract/in-lab.c')]
if meson.is_cross_build()
  subdir_done()
endif

sim_link_arguments = []
foreach name : [
  'child_collect',
  'child_create',
  'child_create_spinner',
  'child_find_program',
  'child_free',
  'child_release',
  'child_signal',
  'host_allowed_cpus',
  'host_bell_add',
  'host_confine',
  'host_cpu_time',
  'host_current_cpu',
  'host_die_of',
  'host_move_to',
  'host_now',
  'host_open',
  'host_perf_close',
  'host_perf_has_one_context',
  'host_perf_open',
  'host_perf_read',
  'host_perf_switch',
  'host_sleep',
  'host_tracefs',
  'host_tsc_frequency',
  'host_wait',
  'ring_event_has_ended',
  'ring_map',
  'ring_share',
  'spawner_collect',
  'spawner_free',
  'spawner_request',
  'spawner_start',
]
  sim_link_arguments += '-Wl,--wrap=' + name
endforeach

sim_library = static_library('sim',
  'chips.c',
  'clock.c',
  'counting.c',
  'events.c',
  'hardware.c',
  'machines.c',
  'open.c',
  'scenario.c',
  'schedule.c',
  'seam.c',
  'seating.c',
  'settings.c',
  'sim.c',
  'spawner.c',
  'tasks.c',
  'tree.c',
  'workloads.c',
  dependencies: core,
)
sim = declare_dependency(
  link_whole: sim_library,
  link_args: sim_link_arguments,
  include_directories: '.',
  dependencies: core,
)

executable('perftally-sim', objects: perftally.extract_all_objects(recursive: false),
  dependencies: sim)
executable('sim-machine', 'sim-machine.c', dependencies: sim)
executable('sim-contract', 'contract/on-sim.c', contract_sources, dependencies: sim)
executable('packing-bench', 'packing-bench.c', 'problems.c', dependencies: core)

sim_cmocka = dependency('cmocka', required: false)
if sim_cmocka.found()
  packing_test = executable('packing-test', 'packing-test.c', 'problems.c',
    dependencies: [core, sim_cmocka],
  )
  test('packing', packing_test, timeout: 600)
  counters_test = executable('counters-test', 'counters-test.c', dependencies: [sim, sim_cmocka])
  test('counters', counters_test, timeout: 600)
endif
