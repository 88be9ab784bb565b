# Downloads from Debian 12's archives, on any host that has apt, without root. Source it.
#
# apt runs on a state of its own and checks signatures as usual; the host's packages and
# architectures are untouched. Delete the cache to get newer packages.
# shellcheck shell=bash
# shellcheck source=scripts/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/common.bash"

# For packages of another architecture, change both before `provide`.
architecture=arm64
state=$download_cache/apt

# Prints "ADDRESS SUITE" for the host's own Debian 12 mirrors, or else for Debian's.
archives() {
	local own
	# shellcheck disable=SC2016
	own=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' \
		'Identifier: Packages' 'Component: main' |
		grep -E ' bookworm(-updates|-security)?$' | grep -v ^cdrom: | sort -u) || true
	[[ -z $own ]] || echo "$own"
	grep -q ' bookworm$' <<<"$own" || echo http://deb.debian.org/debian bookworm
	grep -q -- '-security$' <<<"$own" ||
		echo http://deb.debian.org/debian-security bookworm-security
}

# Keeps the host's proxies and transports, but neither its sources nor its hooks.
prepare_apt() {
	local options="arch=$architecture signed-by=/usr/share/keyrings/debian-archive-keyring.gpg"
	mkdir -p "$state"/{lists/partial,archives/partial,empty}
	: >"$state/status"
	archives | sed "s|.*|deb [$options] & main|" >"$state/sources.list"
	cat >"$state/apt.conf" <<-END
		#clear APT::Architectures;
		#clear APT::Update;
		APT::Architecture "$architecture";
		APT::Architectures { "$architecture"; };
		APT::Default-Release "";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
		Dir::Cache "$state";
		Dir::Cache::pkgcache "pkgcache.bin";
		Dir::State "$state";
		Dir::State::status "$state/status";
		Dir::Etc::SourceList "$state/sources.list";
		Dir::Etc::SourceParts "$state/empty";
		Dir::Etc::Preferences "$state/empty/none";
		Dir::Etc::PreferencesParts "$state/empty";
	END
	# A third party's repository may pass for a mirror and fail; what matters fails below.
	apt-get -c "$state/apt.conf" -qq update || true
}

# download PACKAGE...: into the current folder.
download() {
	apt-get -c "$state/apt.conf" -qq download "$@" || die "cannot download $* from Debian's archives"
}

# provide FOLDER WHAT FETCH: prints FOLDER, which is complete once it has its name. If it is not
# there, FETCH is run in a scratch folder, and what it leaves in kept/ becomes FOLDER.
provide() {
	local scratch=$download_cache/scratch lock
	if [[ ! -d $1 ]]; then
		mkdir -p "${1%/*}"
		exec {lock}>"$download_cache/lock"
		flock "$lock"
	fi
	[[ -d $1 ]] || (
		echo "Downloading Debian 12's $2 to $download_cache"
		prepare_apt
		rm -rf "$scratch"
		trap 'rm -rf "$scratch"' EXIT
		mkdir -p "$scratch/kept"
		cd "$scratch" || exit
		"$3"
		mv -T kept "$1"
	) >&2
	echo "$1"
}
