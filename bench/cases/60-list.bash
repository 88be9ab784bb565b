# shellcheck shell=bash disable=SC2154
section "Listing events" "\`list\`, with no pattern."

entrant "perftally list" "$perftally" list
entrant "perf list" perf list
race 50
table
