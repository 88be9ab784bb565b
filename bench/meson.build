foreach name : ['floor', 'race']
  executable(name, name + '.c', override_options: ['b_sanitize=none'])
endforeach
executable('detect', 'detect.c', dependencies: core)
