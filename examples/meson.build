# The C++ ones would need another compiler. tests/cli/install.bats builds them all.
foreach name : ['capacity', 'count', 'passes', 'regions']
  executable('example-' + name, name + '.c', dependencies: libperftally)
endforeach
