foreach name : ['floor', 'race']
  executable(name, name + '.c', override_options: ['b_sanitize=none'])
endforeach
executable('detect', 'detect.c', dependencies: core)

executable('reads', 'reads.c', dependencies: libperftally)
papi = dependency('papi', required: false)
if papi.found()
  executable('reads-papi', 'reads-papi.c', dependencies: papi)
endif
