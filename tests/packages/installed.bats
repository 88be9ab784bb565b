#!/usr/bin/env bats
# A clone's `make install` and `make deb`, as a stranger uses them. `make check-packages` runs this,
# and `make test` does not: it installs the packages on this system, and then removes them.
# shellcheck disable=SC2016,SC2046,SC2154

bats_require_minimum_version 1.5.0
load ../installed

packages=(perftally perftally-catalog libperftally0 libperftally-dev)

as_root() {
	if ((EUID)); then sudo "$@"; else "$@"; fi
}

apt_get() {
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

quietly() {
	"$@" >"$BATS_FILE_TMPDIR/log" 2>&1 || { tail -n 40 "$BATS_FILE_TMPDIR/log" && false; }
}

setup_file() {
	if dpkg-query -Wf '${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -qvx not-installed; then
		echo "perftally's packages are on this system already, and this would remove them"
		return 1
	fi
	export CLONE=${PERFTALLY_CLONE:-$BATS_FILE_TMPDIR/clone} PREFIX=$BATS_FILE_TMPDIR/prefix LC_ALL=C
	quietly git clone "file://$(realpath "$BATS_TEST_DIRNAME/../..")" "$CLONE"
	quietly make -C "$CLONE" install PREFIX="$PREFIX"
	DEB_BUILD_OPTIONS=noautodbgsym quietly make -C "$CLONE" deb
	touch "$BATS_FILE_TMPDIR/installing"
	quietly apt_get install --no-install-recommends "$CLONE"/build/deb/*.deb
	# Nothing is to be found where it was built.
	mv "$CLONE" "$CLONE.away"
}

teardown_file() {
	[[ ! -d $CLONE.away ]] || mv "$CLONE.away" "$CLONE"
	[[ ! -e $BATS_FILE_TMPDIR/installing ]] || quietly as_root dpkg --purge "${packages[@]}"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "a build from a git URL counts, and analyses saved counts" {
	counts "$PREFIX/bin/perftally"
	imports "$PREFIX/bin/perftally"
	[[ $(alone "$PREFIX/bin/perftally" catalog show --cpu-model GenuineIntel-6-5E) == *" $PREFIX/"* ]]
}

@test "the package counts, and analyses saved counts" {
	counts /usr/bin/perftally
	imports /usr/bin/perftally
}

@test "programs build against the packaged library, shared and static" {
	cc "$CLONE.away/examples/count.c" -o shared $(alone pkg-config --cflags --libs perftally)
	cc "$CLONE.away/examples/count.c" -static -o static $(alone pkg-config --static --cflags --libs perftally)
	[[ $(alone ./shared) == *"status: exact" && $(alone ./static) == *"status: exact" ]]
}

@test "the packages ask for the libraries that load on first use" {
	local name
	for name in bpf capstone dw elf jansson lzma pfm stdc++ zstd; do
		[[ $(dpkg-query -Wf '${Depends}' perftally) == *"lib$name"[0-9]* ]]
	done
	[[ $(dpkg-query -Wf '${Recommends}' libperftally0) == *libpfm4* ]]
	[[ $(dpkg-query -Wf '${Recommends}' libperftally0) != *capstone* ]]
}

# Images for containers may leave manuals out, so this looks into the packages.
@test "each command has its page, each shell its completion, and the catalog its licence" {
	local file command
	for file in "$CLONE.away"/build/deb/*.deb; do
		dpkg-deb --extract "$file" .
	done
	for command in $(/usr/bin/perftally --complete '' | tail -n +2 | cut -f1); do
		[[ -s usr/share/man/man1/perftally-$command.1.gz ]]
	done
	cd usr/share
	ls man/man1/perftally.1.gz doc/perftally/stat.md bash-completion/completions/perftally \
		zsh/vendor-completions/_perftally fish/vendor_completions.d/perftally.fish
	grep -q GPL-2 doc/perftally-catalog/copyright
}

@test "the service is there, and is neither enabled nor started" {
	grep -q '^ExecStart=/usr/bin/perftally ' /lib/systemd/system/perftally-export.service
	[[ $(find /etc/systemd -name 'perftally*') == "" ]]
	# No systemd may run here, so this reads what would be asked of it.
	run -0 dpkg-query --control-show perftally postinst
	[[ $output == *perftally-export.service* && $output != *@(deb-systemd-invoke|start)* ]]
}

@test "removing the packages leaves none of their files" {
	local file files
	files=$(dpkg-query --listfiles "${packages[@]}" | grep perftally)
	as_root dpkg --purge "${packages[@]}"
	for file in $files; do
		[[ ! -e $file ]]
	done
}
