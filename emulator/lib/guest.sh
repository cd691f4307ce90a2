# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The guest's files. Debian's part is a read-only disk at /usr, read on demand;
# the rest is an initramfs, joined from archives that are cached apart.

# archive FOLDER PATH...: print a cpio archive of the paths in FOLDER.
archive() {
	(cd "$1" && find "${@:2}" -print0) |
		in_root "$(build_root)" cpio -o0 -H newc -R 0:0 -D "$1" --quiet
}

make_userland() {
	local tree=$1/tree applet

	say "making the guest's disk"
	mkdir "$tree"
	with_apt link_closure "$tree" arm64 "${@:2}"
	alternatives "$tree" awk=mawk which=busybox
	ln -s /modules "$tree/usr/lib/modules"
	rm -rf "$tree"/usr/share/{doc,info,locale,man}
	for applet in cpio cttyhack hexdump less vi xxd; do
		alternatives "$tree" "$applet=busybox"
	done
	in_root "$(build_root)" mkfs.erofs --quiet --all-root -b 4096 "$1/usr.img" "$tree/usr"
	cp "$tree/usr/bin/busybox" "$tree/busybox"
	archive "$tree" busybox etc >"$1/cpio"
}

# userland KERNEL [SET...]: print the folder with Debian's part, with that kernel's perf.
# Debian 12's kernel gets Debian 13's perf, which the other packages fit.
userland() {
	local packages

	packages="linux-perf/$(kernel_suite "${1/%6.1/6.12}") $(package_list guest "${@:2}")"
	# shellcheck disable=SC2086 # One word for each package.
	cached "userland/$(digest <<<"$packages $(declare -f make_userland)")" \
		make_userland $packages
}

make_startup() {
	local kernel=$2 release

	release=$(<"$kernel/release")
	cp -a "$EMULATOR/guest/." "$kernel/modules" "$1"
	install -D -m 644 -t "$1/modules/$release/updates" "$3"/*.ko
	in_root "$(build_root)" aarch64-linux-gnu-strip -g "$1/modules/$release/updates/"*
	ln -s . "$1/lib"
	in_root "$(build_root)" depmod -b "$1" "$release"
	rm "$1/lib"
	archive "$1" . ! -name cpio >"$1/cpio"
}

# startup KERNEL: print the folder with init and the modules, ours included.
startup() {
	local kernel modules

	kernel=$(kernel "$1")
	modules=$(modules "$1")
	cached "startup/$(digest <<<"$kernel $modules $(digest_files emulator/guest)")" \
		make_startup "$kernel" "$modules"
}

cross_make() {
	locked "arm64-$(digest <<<"$BUILD")" in_root "$(build_root)" \
		env CCACHE_DIR="$CACHE/ccache" CCACHE_MAXSIZE=200M make -s -j "$(nproc)" \
		CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ AR=aarch64-linux-gnu-ar \
		PKG_CONFIG=aarch64-linux-gnu-pkg-config "$@"
}

make_sqlite() {
	with_apt link_closure "$1" arm64 libsqlite3-dev
}

# Print the folder with Debian's SQLite for arm64, which a workload is linked with.
sqlite() {
	cached library/sqlite make_sqlite
}

make_workloads() {
	local sqlite

	sqlite=$(sqlite)
	say "building the workloads"
	cross_make -C "$TOP/selftests/workloads" O="$BUILD/workloads" DESTDIR="$1/opt" \
		SQLITE="$sqlite" install
	archive "$1" opt >"$1/cpio"
}

# Print the folder whose opt/ holds the workloads.
workloads() {
	cached "workloads/$(digest_files selftests/workloads emulator/model)" make_workloads
}

# With no debug information and no absolute path, an object is the same in every checkout.
make_tool() {
	local objects=${BUILD#"$TOP/"}/tool
	local programs=("$objects"/{trbe,examples/section,examples/bpf/reached})

	say "building trbe for arm64"
	cross_make -C "$TOP" O="$objects" CC="ccache aarch64-linux-gnu-gcc" CFLAGS=-O2 say= \
		"${programs[@]}"
	install -D -t "$1/opt/bin" "${programs[@]/#/$TOP/}"
	in_root "$(build_root)" aarch64-linux-gnu-strip -g "$1"/opt/bin/*
	archive "$1" opt >"$1/cpio"
}

# Print the folder whose opt/ holds trbe.
tool() {
	cached "tool/$(digest_files Makefile decode examples include userspace)" make_tool
}

make_firmware() {
	say "fetching the UEFI firmware"
	with_apt link_closure "$1" arm64 qemu-efi-aarch64
}

# Print the path of the UEFI image.
firmware() {
	local entry

	entry=$(cached firmware/uefi make_firmware)
	echo "$entry/usr/share/qemu-efi-aarch64/QEMU_EFI.fd"
}
