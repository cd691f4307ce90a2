#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# What a user installs. DKMS builds the modules from the package, the guest
# records with those, and each installed tool and library decodes the recording.

load ../guest/helpers

DEBS=$TRBE_BUILD/deb
SYSTEM=$BATS_FILE_TMPDIR/system
PACKAGES=$BATS_FILE_TMPDIR/packages

# A Debian 13 with DKMS and the arm64 headers, made of links into the read-only cache.
make_system() {
	local root kernel

	root=$("$TOP/emulator/build" root dkms)
	kernel=$("$TOP/emulator/build" kernel latest)
	CACHE=${root%/root/*}
	RELEASE=$(<"$kernel/release")
	cp -as "$root" "$SYSTEM"
	ln -sfn usr/lib "$SYSTEM"
	ln -sf aarch64-linux-gnu-strip "$SYSTEM/usr/bin/strip"
	mkdir -p "$SYSTEM"/{usr/lib/modules/"$RELEASE",var/lib/dpkg,"$CACHE",debs}
	ln -s "$kernel/headers" "$SYSTEM/usr/lib/modules/$RELEASE/build"
}

in_system() {
	bwrap --unshare-user --uid 0 --gid 0 --bind "$SYSTEM" / --ro-bind "$CACHE" "$CACHE" \
		--ro-bind "$DEBS" /debs --dev /dev --bind /proc /proc --chdir / --clearenv \
		--setenv PATH /usr/bin:/usr/sbin "$@"
}

# Keep in $SHARE/NAME what the package has brought to the system by now.
keep_state() {
	mkdir "$SHARE/$1"
	find "$SYSTEM"/usr/lib/{modules,modprobe.d} -type f \( -name '*.ko*' -o -name '*.conf' \) \
		-exec cp -t "$SHARE/$1" {} +
}

# from_manual HEADING: run the first commands under that heading of installing.md. So
# that the host stays as it is, apt only simulates and ldconfig sees only PREFIX.
from_manual() {
	local commands

	commands=$(awk -v heading="## $1" '$0 == heading { found = 1 } code && /^```/ { exit }
		code; found && /^```sh/ { code = 1 }' "$TOP/Documentation/installing.md")
	[ -n "$commands" ]
	# shellcheck disable=SC2016 # The inner shell expands it.
	bash -ec 'sudo() { "$@"; }
		apt() { apt-get --simulate "$@"; }
		ldconfig() { /sbin/ldconfig -n "$PREFIX/lib"; }
		'"${commands//.\/build\//$TRBE_BUILD/}"
}

setup_file() {
	unset MAKEFLAGS MAKELEVEL
	(cd "$TOP" && O=$TRBE_BUILD from_manual "Debian packages")
	mkdir -p "$SHARE" "$PACKAGES/var/lib/dpkg"
	dpkg --root "$PACKAGES" --log /dev/null --force-depends,not-root,bad-path --unpack \
		"$DEBS"/{trbe,libtrbe0,libtrbe-dev}_*.deb

	make_system
	step install in_system sh -c 'dpkg --force-depends -i /debs/trbe-dkms_*.deb'
	keep_state installed
	step remove in_system dpkg --remove trbe-dkms
	keep_state removed

	guest --driver none <<-'END'
		# Give the guest one state of the system, and load drivers as udev does at boot.
		boot_with() {
			rm -f /modules/*/updates/* /etc/modprobe.d/*
			find "$1" -name '*.ko*' -exec cp {} /modules/*/updates \;
			find "$1" -name '*.conf' -exec cp {} /etc/modprobe.d \;
			depmod
			modprobe -qba $(sort -u /sys/bus/platform/devices/*/modalias) || true
			step "$1" ls /sys/module
		}
		boot_with installed
		step record perf record -e cs_etm//u -B -N --no-bpf-event -o perf.data branchy -r 100
		rmmod $(lsmod | awk '/^arm_/ { print $1 }') || true
		boot_with removed
	END
}

# decodes TRBE: that program counts the calls that the workload says it made.
decodes() {
	succeeded record
	"$1" report --json --symfs "$SYMFS" "$SHARE/perf.data" |
		holds ".functions[] | select(.name == \"walk\").entries ==
			$(awk '$2 == "walk" { print $3 }' "$SHARE/record.out")"
}

# builds_and_decodes FLAG...: the example, built with these flags alone, agrees with trbe.
builds_and_decodes() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$TOP/examples/count.c" .
	cc -Wall -Werror count.c "$@"
	run -0 ./a.out "$SHARE/perf.data" "$SYMFS"
	report perf.data ".instructions > 0 and .instructions == ${lines[-1]% instructions}"
}

packaged() {
	local libdir

	libdir=$(dirname "$PACKAGES"/usr/lib/*/libtrbe.so.0)
	PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --define-variable=prefix="$PACKAGES/usr" \
		--define-variable=libdir="$libdir" "$@" libtrbe
}

@test "trbe-dkms builds and signs every module against Debian's arm64 headers" {
	local module

	succeeded install
	for module in "$("$TOP/emulator/build" modules latest)"/*.ko; do
		xz -dcf "$SHARE/installed/${module##*/}"* | tail -c 28 | grep -q 'Module signature appended'
	done
}

@test "with trbe-dkms, our modules load in place of the in-tree ones, and record" {
	grep -x arm_ete "$SHARE/installed.out"
	grep -x arm_brbe_snapshot "$SHARE/installed.out"
	run ! grep coresight "$SHARE/installed.out"
	decodes trbe
}

@test "removing trbe-dkms brings the in-tree modules back" {
	succeeded remove
	[ -z "$(ls "$SHARE/removed")" ]
	grep -x coresight_trbe "$SHARE/removed.out"
	run ! grep -x arm_ete "$SHARE/removed.out"
}

@test "trbe-dkms holds back each of Debian's CoreSight drivers" {
	local kernel

	kernel=$("$TOP/emulator/build" kernel latest)
	find "$kernel/tree" -name 'coresight-*.ko*' -printf 'blacklist %f\n' |
		sed 's/\.ko.*//; y/-/_/' | sort | diff - <(grep ^blacklist "$SHARE/installed/trbe.conf")
}

@test "the packaged trbe decodes" {
	decodes "$PACKAGES/usr/bin/trbe"
}

@test "a program decodes with the packaged shared library" {
	# shellcheck disable=SC2046 # The flags are separate words.
	builds_and_decodes $(packaged --cflags --libs) -Wl,-rpath,"$(packaged --variable libdir)"
	readelf -V a.out | grep LIBTRBE_0.1
}

@test "a program decodes with the packaged static library" {
	# shellcheck disable=SC2046 # The flags are separate words.
	builds_and_decodes $(packaged --cflags) $(packaged --static --libs | sed 's/-ltrbe/-l:libtrbe.a/')
	run ! grep libtrbe <(readelf -d a.out)
}

@test "make install from a clone gives a tool and a library that outlive it" {
	local prefix=$BATS_TEST_TMPDIR/prefix clone=$BATS_TEST_TMPDIR/clone

	[ -e "$TOP/.git" ] || skip "not a git checkout"
	git clone -q "file://$TOP" "$clone"
	(cd "$clone" && MAKEFLAGS=-j$(nproc) O=build CFLAGS=-O0 PREFIX=$prefix from_manual "From source")
	rm -rf "$clone"
	decodes "$prefix/bin/trbe"
	# shellcheck disable=SC2046 # The flags are separate words.
	builds_and_decodes $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs libtrbe) \
		-Wl,-rpath,"$prefix/lib"
}
