# Completion for bash. perftally itself says what fits: see cli/complete.h in its source.
# shellcheck shell=bash

_perftally() {
	# Bash also breaks words at '=' and ':'. These are whole, and start at those of COMP_WORDS.
	local words=() starts=() rest=${COMP_LINE:0:COMP_POINT} blanks piece i
	for ((i = 0; i <= COMP_CWORD; i++)); do
		blanks=${rest%%[![:space:]]*}
		rest=${rest#"$blanks"}
		piece=${rest:0:${#COMP_WORDS[i]}}
		rest=${rest#"$piece"}
		if [[ $blanks ]] || ((i == 0)); then
			words+=("") starts+=("$i")
		fi
		words[-1]+=${piece//[\"\'\\]/}
	done

	local answer kind kept typed=${2//[\"\'\\]/}
	mapfile -t answer < <("${1/#\~\//$HOME/}" --complete "${words[@]:1}" 2>/dev/null)
	((${#answer[@]})) || return 0
	kind=${answer[0]%%$'\t'*} kept=${answer[0]#*$'\t'}
	COMPREPLY=()
	if [[ $kind == command ]]; then
		if declare -F _command_offset >/dev/null; then
			_command_offset "${starts[kept]}"
			return
		fi
		kind=files
		((kept < ${#words[@]} - 1)) || kind=programs
	fi

	# Bash replaces only what it takes for the word.
	for piece in "${answer[@]:1}"; do
		piece=$kept${piece%%$'\t'*}
		COMPREPLY+=("${piece:${#words[-1]}-${#typed}}")
	done
	[[ $kind != list && ${COMPREPLY[0]-} != *[=:] ]] || compopt -o nospace
	case $kind in
	files) compopt -o default ;;
	folders) compopt -o dirnames ;;
	programs)
		compopt -o default
		[[ $typed == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$typed")
		;;
	esac
}

complete -F _perftally perftally
