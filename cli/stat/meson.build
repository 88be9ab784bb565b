cli_sources += files('stat.c')
