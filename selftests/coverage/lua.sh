#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Print the path of a folder with Debian's Lua as O0/lua, O2/lua and gcov/lua, built by GCC, and its
# source in src/.

# shellcheck source=emulator/lib/machine.sh
. "$(dirname "$0")/../../emulator/lib/machine.sh"
# shellcheck source=selftests/optimisers/programs.sh
. "$TOP/selftests/optimisers/programs.sh"

# Lua's cache of strings goes by their addresses, unless it has one slot.
# shellcheck disable=SC2046 # The flags are separate words.
build_lua() (
	local build options

	cp -r "$(program lua)" "$1/src"
	cd "$1" || exit
	for build in O0:-O0 O2:-O2 'gcov:-O0 --coverage'; do
		read -ra options <<<"${build#*:}"
		mkdir "${build%:*}"
		in_root "$(build_root)" aarch64-linux-gnu-gcc -g "${options[@]}" -DSTRCACHE_{N,M}=1 \
			"-fdebug-prefix-map=$1=/build" src/*.c $(<src/flags) -o "${build%:*}/lua"
	done
)

cached "coverage/lua-$(digest <<<"$(program lua) $(declare -f build_lua)")" build_lua
