# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The debug kernel: Debian's latest source, built with emulator/debug.config.

DEBUG_CONFIG=$EMULATOR/debug.config

unpack_linux() (
	local version

	cd "$1" || exit
	version=$(resolve "$(host_arch)" -t "$(kernel_suite latest)" linux-source |
		grep '^linux-source-[0-9]')
	apt_get download "$version"
	mkdir source
	dpkg-deb --fsys-tarfile linux-source-*.deb |
		tar -xO --wildcards './usr/src/linux-source-*.tar.xz' |
		tar -xJ --no-same-owner --strip-components 1 -C source
	rm linux-source-*.deb
)

fetch_linux() {
	say "fetching Linux's source"
	with_apt unpack_linux "$1"
}

# make_linux WORK MAKE-ARGUMENT...: run make on WORK/source, with the objects in WORK/objects.
make_linux() {
	local root

	root=$(build_root kernel)
	in_root "$root" make -s -j "$(nproc)" -C "$1/source" O="$1/objects" ARCH=arm64 \
		CROSS_COMPILE=aarch64-linux-gnu- "${@:2}"
}

# Without CONFIG_PCI, ACPI still asks for the default handler of PCI's address space, fails, and
# loads no tables. The guest has no use for PCI, so ask for another handler twice, which is allowed.
allow_acpi_without_pci() {
	sed -i 's/^\tACPI_ADR_SPACE_PCI_CONFIG,$/\tACPI_ADR_SPACE_SYSTEM_IO,/' \
		"$1/source/drivers/acpi/acpica/evhandler.c"
}

settings() {
	grep '^\(# \)\?CONFIG_' "$DEBUG_CONFIG"
}

# Kconfig silently drops a setting that was renamed, or whose dependencies are not met.
configure_linux() {
	local dropped

	make_linux "$1" KCONFIG_ALLCONFIG="$DEBUG_CONFIG" allnoconfig
	dropped=$(settings | grep -vxFf "$1/objects/.config" || true)
	[[ -z $dropped ]] || die "this Linux ignores these lines of $DEBUG_CONFIG:"$'\n'"$dropped"
}

# install_linux WORK FOLDER: keep what a boot and a build of modules need, laid out as make_kernel
# does. The script that picks the headers rebuilds their tools for the guest, unless CC is HOSTCC.
install_linux() {
	local objects=$1/objects script=$1/source/scripts/package/install-extmod-build release

	release=$(<"$objects/include/config/kernel.release")
	echo "$release" >"$2/release"
	cp "$objects/arch/arm64/boot/Image" "$2"
	make_linux "$1" run-command KBUILD_RUN_COMMAND="CC=gcc HOSTCC=gcc $script $2/headers"
	cp "$objects/.config" "$2/headers"
	mkdir -p "$2/modules/$release/kernel"
	cp "$objects"/modules.{builtin,builtin.modinfo,order} "$2/modules/$release"
	: >"$2/modules/boot"
}

# The objects outlive a build that fails or is interrupted, so that the next one resumes.
compile_linux() {
	local work

	work=$(cached kernel-work/debug fetch_linux)
	allow_acpi_without_pci "$work"
	configure_linux "$work"
	say "compiling the debug kernel, which takes about 15 minutes of CPU time"
	make_linux "$work" Image modules
	install_linux "$work" "$1"
	rm -rf "$work"
}

make_debug_kernel() {
	locked kernel-work/debug.objects compile_linux "$1"
}

debug_kernel() {
	cached "kernel/debug-$(digest <<<"$(settings) $(declare -f allow_acpi_without_pci)")" \
		make_debug_kernel
}
