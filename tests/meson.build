subdir('workloads')
subdir('unit')
subdir('holders')
subdir('sim')
subdir('library')
subdir('fuzz')
if meson.is_cross_build()
  executable('lab-contract', lab_contract_sources, dependencies: core)
endif
