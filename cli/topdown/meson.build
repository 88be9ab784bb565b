cli_sources += files('topdown.c')
