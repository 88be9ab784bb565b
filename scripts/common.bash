# Shared by the project's scripts. Source it; it changes no shell option.
# shellcheck shell=bash disable=SC2034

# Tests and benchmarks ask no server that this machine happens to name.
unset "${!DEBUGINFOD_@}"

source_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
download_cache=${PERFTALLY_DOWNLOADS:-${XDG_CACHE_HOME:-$HOME/.cache}/perftally}

# keep_caches_in FOLDER: what `record` and `report` keep goes there. Downloads stay where they are.
keep_caches_in() {
	export PERFTALLY_DOWNLOADS=$download_cache XDG_CACHE_HOME=$1
}

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

project_version() {
	sed -n "s/^  version: '\(.*\)',$/\1/p" "$source_root/meson.build"
}

# os_release FIELD: prints a field of /etc/os-release, or of the file $OS_RELEASE, or nothing.
os_release() {
	local file=${OS_RELEASE:-/etc/os-release}
	[[ -r $file ]] || return 0
	# shellcheck source=/dev/null
	(source "$file" && echo "${!1-}")
}

# Succeeds if `perf` works, extending PATH if need be. Ubuntu's /usr/bin/perf is a wrapper that
# refuses to run unless the tools match the running kernel, which in a container they rarely do.
find_perf() {
	local perf
	perf --version &>/dev/null && return
	for perf in /usr/lib/linux-tools/*/perf; do
		[[ -x $perf ]] && PATH=${perf%/*}:$PATH && return
	done
	return 1
}
