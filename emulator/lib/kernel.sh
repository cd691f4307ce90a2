# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Debian's arm64 kernels, and our modules built against their headers.

# Where this checkout keeps its cross-built objects.
BUILD=$TOP/build/arm64

KERNELS=(latest latest-16k latest-rt 6.12 6.12-16k 6.12-rt 6.1 debug)

# What the guest needs to reach its files, and what else it may load if the kernel has it.
BOOT_MODULES=(virtio_mmio virtio_blk erofs 9pnet_virtio 9p)
OTHER_MODULES=(coresight-etm4x coresight-trbe coresight-funnel coresight-tmc overlay)

kernel_suite() {
	case $1 in
	6.1) echo bookworm ;;
	6.12*) echo "$SUITE" ;;
	*) echo "$SUITE-backports" ;;
	esac
}

# Print the build root that has the compiler which the kernel's headers name.
kernel_root() {
	case $1 in
	6.1) build_root gcc-12 ;;
	*) build_root ;;
	esac
}

kernel_flavour() {
	case $1 in
	*-16k) echo arm64-16k ;;
	*-rt) echo rt-arm64 ;;
	*) echo arm64 ;;
	esac
}

# Follow the meta-packages. Of their closure only the kernel's own packages are
# wanted, with the header's build tools for the host instead of for arm64.
link_kernel() {
	local flavour versions kbuild

	flavour=$(kernel_flavour "$2")
	versions=$(resolve arm64 -t "$(kernel_suite "$2")" linux-{image,headers}-"$flavour" |
		grep -E '^linux-[a-z]+-[0-9]')
	kbuild=$(grep ^linux-kbuild <<<"$versions")
	# shellcheck disable=SC2086 # One word for each package.
	link_packages "$1" ${versions/"$kbuild"/${kbuild/:arm64/:$(host_arch)}}
}

# Print the files of the modules and of those they need, in the order to load them.
module_files() {
	in_root "$(build_root)" modprobe -d "$1" -S "$2" --show-depends -a "${@:3}" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }'
}

# Copy the modules that the guest may load, unpacked: xz is slow under emulation.
select_modules() {
	local tree=$1/tree/usr release=$2 to=$1/modules/$2 file others=()

	in_root "$(build_root)" depmod -b "$tree" "$release"
	for file in "${OTHER_MODULES[@]}"; do
		! grep -q "/$file\.ko" "$tree/lib/modules/$release/modules.dep" || others+=("$file")
	done
	mkdir -p "$to/kernel"
	cp "$tree/lib/modules/$release"/modules.{builtin,builtin.modinfo,order} "$to"
	module_files "$tree" "$release" "${BOOT_MODULES[@]}" "${others[@]}" |
		while read -r file; do
			xz -dcf "$file" >"$to/kernel/$(basename "$file" .xz)"
		done
	module_files "$tree" "$release" "${BOOT_MODULES[@]}" |
		sed "s|.*/|/modules/$release/kernel/|; s/\.xz$//" >"$1/modules/boot"
}

make_kernel() {
	local release

	say "fetching the $2 kernel"
	mkdir "$1/tree"
	with_apt_of "$(kernel_suite "$2")" link_kernel "$1/tree" "$2"
	# Debian 12 keeps modules in /lib.
	[[ ! -d $1/tree/lib/modules ]] || mv "$1/tree/lib/modules" "$1/tree/usr/lib"
	release=$(basename "$1"/tree/usr/lib/modules/*)
	echo "$release" >"$1/release"
	ln -L "$(find "$1/tree" -name 'vmlinuz*' -type f -print -quit)" "$1/Image"
	ln -s "tree/usr/src/linux-headers-$release" "$1/headers"
	sed -i "s|/usr/src/|${1%.part}/tree/usr/src/|" "$1/headers/Makefile"
	select_modules "$1" "$release"
}

# kernel NAME: print the folder with that kernel's Image, headers and modules.
kernel() {
	[[ " ${KERNELS[*]} " == *" $1 "* ]] || die "no kernel '$1': choose from ${KERNELS[*]}"
	if [[ $1 == debug ]]; then
		debug_kernel
	else
		cached "kernel/$1-$(digest <<<"${BOOT_MODULES[*]} ${OTHER_MODULES[*]}")" \
			make_kernel "$1"
	fi
}

# kbuild KERNEL FOLDER [MAKE-ARGUMENT...]: build the modules whose Kbuild is in FOLDER.
kbuild() {
	local root kernel

	root=$(kernel_root "$1")
	kernel=$(kernel "$1")
	in_root "$root" make -s -j "$(nproc)" -C "$kernel/headers/" M="$2" ARCH=arm64 \
		CROSS_COMPILE=aarch64-linux-gnu- "${@:3}" modules
}

# Fill FOLDER with links to the drivers' sources: Linux 6.12 builds only in place.
link_drivers() {
	mkdir -p "$1"
	find "$1" -xtype l -delete
	(cd "$TOP" && find Kbuild drivers -type f \( -name '*.[ch]' -o -name Kbuild \) \
		! -name '*.mod.c' -printf '%h\n%p\n') | while read -r folder && read -r file; do
		mkdir -p "$1/$folder"
		ln -sf "$TOP/$file" "$1/$file"
	done
}

compile_modules() {
	local objects=$BUILD/modules-$2 file

	say "building the modules for the $2 kernel"
	link_drivers "$objects"
	kbuild "$2" "$objects"
	sed 's/\.k\?o$/.ko/' "$objects/modules.order" | while read -r file; do
		(cd "$objects" && cp "$file" "$1")
	done
}

make_modules() {
	locked "modules-$2-$(digest <<<"$BUILD")" compile_modules "$@"
}

# modules KERNEL: print the folder with our modules for that kernel.
modules() {
	local kernel configuration=

	kernel=$(kernel "$1")
	# The debug kernel keeps its release when its configuration changes.
	[[ $1 != debug ]] || configuration=-${kernel##*-}
	cached "modules/$(<"$kernel/release")$configuration-$(digest_files Kbuild drivers)" \
		make_modules "$1"
}
