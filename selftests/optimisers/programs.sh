# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2238 # "test" is a file here.
#
# Real programs to optimise, from Debian's source packages. It needs emulator/lib/machine.sh.
#
# "program NAME" prints the path of a folder that has
#   *.c or *.cc     all that is to be compiled and linked
#   flags           what that needs, for the compiler and the linker
#   train, test     the program's arguments for two different jobs, and the files that they name

INPUTS=$TOP/selftests/optimisers/inputs

unpack_source() (
	cd "$1" || exit
	apt_get source --download-only "$2"
	quietly dpkg-source --no-check -x ./*.dsc tree
	rm ./*.dsc ./*.tar.*
)

fetch_source() {
	say "fetching the source of $2"
	with_apt unpack_source "$@"
}

debian_source() {
	echo "$(cached "sources/$1" fetch_source "$1")/tree"
}

# Lua seeds its hashes from the time unless it is told otherwise, and no two runs would be alike.
lay_out_lua() {
	cp "$(debian_source lua5.4)"/src/*.[ch] .
	rm luac.c
	sed -i '/^#include "lua5.4-deb-multiarch.h"/c #define DEB_HOST_MULTIARCH "aarch64-linux-gnu"' luaconf.h
	echo '-DLUA_USE_POSIX -Dluai_makeseed(L)=0 -lm' >flags
	cp "$INPUTS"/{train,test}.lua .
	echo train.lua >train
	echo test.lua >test
}

lay_out_sqlite() {
	local tree root

	tree=$(debian_source sqlite3)
	root=$(build_root instrumentation)
	mkdir work
	quietly in_root "$root" make -C work -f "$tree/Makefile.linux-gcc" TOP="$tree" \
		sqlite3.c shell.c
	mv work/{sqlite3.[ch],shell.c} .
	rm -r work
	echo '-DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION -lm' >flags
	cp "$INPUTS"/{train,test}.sql .
	echo '-init train.sql :memory: .quit' >train
	echo '-init test.sql :memory: .quit' >test
}

# The compressors above the default level would treble the time of each build, and never run.
lay_out_zstd() {
	local tree

	tree=$(debian_source libzstd)
	cp -r "$tree"/{lib,programs} .
	for file in lib/{common,compress,decompress}/*.c \
		programs/{zstdcli,fileio,fileio_asyncio,util,timefn}.c; do
		echo "#include \"$file\"" >"${file##*/}"
	done
	echo -DZSTD_NO{BENCH,DICT,TRACE} -DZSTD_LEGACY_SUPPORT=0 -DXXH_NAMESPACE=ZSTD_ \
		-DZSTD_EXCLUDE_{GREEDY,LAZY,LAZY2,BTLAZY2,BTOPT,BTULTRA}_BLOCK_COMPRESSOR >flags
	cat "$tree"/lib/{common,compress}/*.[ch] >train.txt
	cat "$(debian_source sqlite3)"/test/[a-c]*.test | head -c 2000000 >test.txt || true
	echo '-c train.txt' >train
	echo '-c test.txt' >test
}

# As one unit, so that the standard library's headers are parsed once. Two names then clash.
lay_out_ninja() {
	local tree file

	tree=$(debian_source ninja-build)
	cp -r "$tree/src" .
	sed -Ei 's/k(FileSignature|CurrentVersion)/kDeps\1/g' src/deps_log.cc
	for file in src/*.cc; do
		case $file in
		*test.cc | *bench.cc | *win32.cc | *.in.cc | */browse.cc) ;;
		*) echo "#include \"$file\"" ;;
		esac
	done >ninja.cc
	echo '-DNDEBUG -w' >flags
	awk -v libraries=12 -v files=60 -v headers=3 -f "$INPUTS/manifest.awk" >train.ninja
	awk -v libraries=70 -v files=9 -v headers=11 -f "$INPUTS/manifest.awk" >test.ninja
	echo '-n -j 4 -f train.ninja' >train
	echo '-n -j 16 -v -f test.ninja' >test
}

lay_out() (
	cd "$1" || exit
	"lay_out_$2"
)

program() {
	local version

	version=$({ declare -f "lay_out_$1" && cat "$INPUTS"/*; } | digest)
	cached "programs/$1-$version" lay_out "$1"
}
