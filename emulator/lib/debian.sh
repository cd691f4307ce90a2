# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# File trees made of Debian 13 packages, without root and for any architecture.
#
# A private apt state resolves and fetches. Each package is unpacked once, and a
# tree is hard links to its packages, so one more package costs only itself. No
# maintainer script runs.

SUITE=trixie
SUITES=("$SUITE" "$SUITE-backports")
APT=$CACHE/apt

host_arch() {
	dpkg --print-architecture
}

debian_mirror() {
	local mirror

	# shellcheck disable=SC2016 # apt expands the field.
	mirror=${TRBE_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' \
		'Label: Debian' 'Identifier: Packages' | sed -n 1p)}
	[[ $mirror ]] ||
		die "apt knows no Debian mirror: run 'apt-get update', or set TRBE_MIRROR"
	echo "$mirror"
}

# The host's apt options (proxies, credentials) apply; its state and hooks do not.
apt_update() {
	local mirror suite key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'

	mirror=$(debian_mirror)
	mkdir -p "$APT"/{lists/partial,archives/partial,empty}
	: >"$APT/status"
	for suite in "${SUITES[@]}"; do
		echo "deb $key $mirror $suite main"
	done >"$APT/sources.list"
	[[ ${SUITES[0]} != "$SUITE" ]] || echo "deb-src $key $mirror $SUITE main" >>"$APT/sources.list"
	cat >"$APT/apt.conf" <<-END
		#clear APT::Architectures;
		#clear APT::Default-Release;
		#clear APT::Update;
		#clear DPkg;
		APT::Architectures { "$(host_arch)"; "arm64"; };
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
		Acquire::IndexTargets::deb::DEP-11::DefaultEnabled "false";
		Dir::State "$APT";
		Dir::State::status "$APT/status";
		Dir::Cache "$APT";
		Dir::Cache::pkgcache "pkgcache.bin";
		Dir::Cache::srcpkgcache "srcpkgcache.bin";
		Dir::Etc::sourcelist "$APT/sources.list";
		Dir::Etc::sourceparts "$APT/empty";
		Dir::Etc::preferences "$APT/status";
		Dir::Etc::preferencesparts "$APT/empty";
	END
	say "fetching Debian's package lists"
	quietly apt_get update --error-on=any
	touch "$APT/updated"
}

apt_get() {
	LC_ALL=C apt-get -c "$APT/apt.conf" -qq "$@"
}

refresh_and_run() {
	[[ $(find "$APT/updated" -mtime -1 2>/dev/null) ]] || apt_update
	"$@"
}

# with_apt COMMAND...: run COMMAND with fresh lists, as mirrors drop old versions.
with_apt() {
	locked apt refresh_and_run "$@"
}

# with_apt_of SUITE COMMAND...: the same for a suite of any release. One other than Debian 13 has
# lists of its own, so that nothing else fetches them or takes a package from them.
with_apt_of() {
	[[ " ${SUITES[*]} " == *" $1 "* ]] || local SUITES=("$1") APT=$APT-$1
	with_apt "${@:2}"
}

# package_list SET...: print the packages that emulator/packages/SET name.
package_list() {
	local set

	for set; do
		[[ -f $EMULATOR/packages/$set ]] ||
			die "no package set '$set' in $EMULATOR/packages"
		sed 's/#.*//' "$EMULATOR/packages/$set"
	done | xargs -n 1 | LC_ALL=C sort -u
}

# resolve ARCH PACKAGE...: print NAME:ARCH=VERSION of all that a system of that
# architecture needs to hold the packages.
resolve() {
	local options=()

	[[ $1 == "$(host_arch)" ]] ||
		options=(-o "APT::Architecture=$1" -o "Dir::Cache::pkgcache=pkgcache-$1.bin")
	apt_get "${options[@]}" install --print-uris "${@:2}" | uris_to_versions
}

uris_to_versions() {
	sed -E 's/^\S+ ([^_]+)_([^_]+)_([^_]+)\.deb .*/\1:\3=\2/; s/%3a/:/; s/:all=/=/'
}

unpacked() {
	echo "$CACHE/packages/${1//[:=]/_}"
}

unpack_deb() {
	local version

	# shellcheck disable=SC2016 # dpkg-deb expands the fields.
	version=$(dpkg-deb -W --showformat '${Package}:${Architecture}=${Version}' "$1")
	version=$(unpacked "${version/:all=/=}")
	mkdir -p "$1.d/files"
	dpkg-deb --fsys-tarfile "$1" | tar -x --no-same-owner -C "$1.d/files"
	dpkg-deb --control "$1" "$1.d/control"
	mv "$1.d" "$version"
	rm "$1"
}

# link_packages FOLDER NAME:ARCH=VERSION...: add exactly these to FOLDER.
link_packages() (
	local folder=$1 version missing=()

	shift
	for version; do
		[[ -d $(unpacked "$version") ]] || missing+=("$version")
	done
	if ((${#missing[@]})); then
		say "fetching and unpacking ${#missing[@]} packages"
		rm -rf "$APT/download"
		mkdir -p "$APT/download" "$CACHE/packages"
		cd "$APT/download" || exit
		apt_get download "${missing[@]}"
		export -f unpack_deb unpacked
		# shellcheck disable=SC2016 # The inner shell expands it.
		printf '%s\0' *.deb | CACHE=$CACHE xargs -0 -n 1 -P "$(nproc)" \
			bash -euo pipefail -c 'unpack_deb "$0"'
	fi
	for version; do
		cp -al --remove-destination "$(unpacked "$version")/files/." "$folder"
	done
	printf '%s\n' "$@" >>"$folder/manifest"
)

# link_closure FOLDER ARCH PACKAGE...: add the packages and all that they need.
link_closure() {
	local versions

	versions=$(resolve "${@:2}")
	# shellcheck disable=SC2086 # One word for each package.
	link_packages "$1" $versions
}

# alternatives FOLDER NAME=TARGET...: what update-alternatives would have done.
alternatives() {
	local pair

	for pair in "${@:2}"; do
		ln -sf "${pair#*=}" "$1/usr/bin/${pair%=*}"
	done
}

make_build_root() {
	say "making the build root"
	with_apt link_closure "$1" "$(host_arch)" "${@:2}"
	alternatives "$1" awk=mawk cc=gcc c++=g++ which=which.debianutils
	cp "$1/usr/share/base-passwd/passwd.master" "$1/etc/passwd"
	cp "$1/usr/share/base-passwd/group.master" "$1/etc/group"
}

# build_root [SET...]: print the path of the build root, with further sets.
build_root() {
	local packages

	packages=$(package_list build "$@")
	# shellcheck disable=SC2086 # One word for each package.
	cached "root/$(digest <<<"$packages $(declare -f make_build_root)")" \
		make_build_root $packages
}

# in_root ROOT [BWRAP-OPTION...] COMMAND...: run COMMAND with ROOT's programs.
# The checkout, the cache, the current folder and /tmp keep their paths.
in_root() {
	local root=$1 path binds=()

	for path in /tmp "${TMPDIR:-/tmp}" "$CACHE" "$TOP" "$PWD"; do
		[[ $path == / ]] || binds+=(--bind "$path" "$path")
	done
	for path in bin sbin lib lib64; do
		binds+=(--symlink "usr/$path" "/$path")
	done
	bwrap --die-with-parent --ro-bind "$root/usr" /usr --ro-bind "$root/etc" /etc \
		--dev /dev --ro-bind /sys /sys --bind /proc /proc --dir /var/tmp "${binds[@]}" \
		--clearenv --setenv PATH /usr/bin:/usr/sbin --setenv LC_ALL C.UTF-8 \
		--setenv HOME /var/tmp --setenv TERM "${TERM:-dumb}" "${@:2}"
}
