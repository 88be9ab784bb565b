cmocka = dependency('cmocka', required: false)
if not cmocka.found() or meson.is_cross_build()
  subdir_done()
endif

foreach name, helpers : {
  'base': [],
  'derived': ['fixture.c'],
  'events': ['fixture.c'],
  'report': [],
  'slices': [],
  'spread': [],
}
  test(name, executable('test-' + name, name + '.c', helpers, dependencies: [core, cmocka]),
    timeout: 120)
endforeach
