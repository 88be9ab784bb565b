core_sources += files('debuginfod.c', 'packages.c', )
