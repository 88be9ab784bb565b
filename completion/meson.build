foreach file, place : {
  'perftally.bash': ['bash-completion/completions', 'perftally'],
  '_perftally': [get_option('zsh_completions'), '_perftally'],
  'perftally.fish': ['fish/vendor_completions.d', 'perftally.fish'],
}
  install_data(file, install_dir: get_option('datadir') / place[0], rename: place[1])
endforeach
