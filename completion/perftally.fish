# Completion for fish. perftally itself says what fits: see cli/complete.h in its source.

function __perftally_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l current (string replace -ra '["\'\\\\]' '' -- "$typed")
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    set -e words[1]
    command -q $program; or return
    set -l answer ($program --complete $words "$current" 2>/dev/null)
    set -q answer[1]; or return
    set -l head (string split -m 1 \t -- $answer[1])
    set -e answer[1]
    set -l stem (string sub -s (math (string length -- "$head[2]") + 1) -- "$current")

    switch $head[1]
        case command
            set -l line (string escape -- $words[$head[2]..]) "$typed"
            complete -C "$line"
            return
        case files
            set -a answer (__fish_complete_path "$stem")
        case folders
            set -a answer (__fish_complete_directories "$stem")
        case programs
            set -a answer (complete -C (string escape -n -- "$stem" | string collect -a))
    end
    string join \n -- "$head[2]"$answer
end

complete -c perftally -f -a '(__perftally_complete)'
