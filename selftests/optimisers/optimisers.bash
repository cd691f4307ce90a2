# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Runs the optimisers, and compares what they made of a profile with the subject's own counters.

SOURCES=$TOP/selftests/optimisers
TOOLS=$BATS_FILE_TMPDIR/tools
PATH=$TOOLS:$PATH

# Puts the build root's tools on the PATH, as an Arm machine would have them.
install_tools() {
	local root tool

	root=$("$TOP/emulator/build" root optimisers optimisers-22 perf)
	mkdir "$TOOLS"
	for tool in clang-{19,22}' --target=aarch64-linux-gnu' {perf2bolt,llvm-{profgen,bolt}}-{19,22} \
		llvm-profdata-19 create_gcov dump_gcov perf aarch64-linux-gnu-gcc; do
		printf '#!/bin/bash\n. %q\nin_root %q -- %s "$@"\n' \
			"$TOP/emulator/lib/machine.sh" "$root" "$tool" >"$TOOLS/${tool%% *}"
	done
	mv "$TOOLS"/{aarch64-linux-gnu-gcc,gcc-14}
	chmod +x "$TOOLS"/*
}

# The subject as LAYOUT-LINKER, where shared-LINKER has its library in libLINKER.so.
build_layouts() {
	local linker link

	clang-19 -O2 -gdwarf-4 -fdebug-info-for-profiling -fPIC -c "$SOURCES"/{subject,library}.c
	for linker in lld bfd; do
		link=(clang-19 "-fuse-ld=$linker" "-Wl,--build-id,--emit-relocs")
		"${link[@]}" -pie subject.o library.o -o "pie-$linker"
		"${link[@]}" -no-pie subject.o library.o -o "fixed-$linker"
		"${link[@]}" -shared library.o -o "lib$linker.so"
		"${link[@]}" subject.o -L. "-l$linker" -Wl,-rpath,/share -o "shared-$linker"
	done
	clang-19 -O2 -g -fdebug-info-for-profiling -mllvm -enable-fs-discriminator \
		"$SOURCES"/{subject,library}.c -o flow-sensitive
	clang-19 -O2 -g -fpseudo-probe-for-profiling "$SOURCES"/{subject,library}.c -o probes
	clang-22 -O2 -g -fdebug-info-for-profiling -fuse-ld=lld "$SOURCES"/{subject,library}.c -o by-22
	gcc-14 -O2 -g "$SOURCES"/{subject,library}.c -o by-gcc
}

# build_module FOLDER [MAKE-ARGUMENT...]: FOLDER/subject.ko, for the guest's usual kernel.
build_module() {
	mkdir "$1"
	cp "$SOURCES"/{module/*,library.c,subject.h} "$1"
	bash -c '. "$0" && kbuild latest "$@"' "$TOP/emulator/lib/machine.sh" "$PWD/$1" "${@:2}"
}

# make_vmlinux KALLSYMS BUILD-ID FUNCTION: Debian's own comes in a package of over 1 GB. This one
# has the size of the kernel's text, and the one function's code in its place, with a line of DWARF.
make_vmlinux() {
	local text start end size

	text=$(awk '$3 == "_text" { print "0x" $1 }' "$1")
	size=$(($(awk '$3 == "_etext" { print "0x" $1 }' "$1") - text))
	read -r start end < <(sort "$1" | grep -w -A 1 "$3" | awk '{ printf "0x%s ", $1 } END { print "" }')
	cat >vmlinux.c <<-END
		__attribute__((naked)) void $3(void)
		{ __asm__(".incbin \"Image\", $((start - text)), $((end - start))"); }
	END
	cat >vmlinux.lds <<-END
		PHDRS { text PT_LOAD FLAGS(5); }
		SECTIONS {
			. = 0xffff800080000000;
			.head : { _text = .; _stext = . + 0x10000; LONG(0); . += $((start - text - 4)); } :text
			.text : { *(.text) }
			.rest : { LONG(0); . = _text + $size; }
			.notes : { *(.note.gnu.build-id) }
		}
	END
	ln -s "$("$TOP/emulator/build" kernel latest)/Image" Image
	clang-19 -g -nostdlib -static -fuse-ld=lld "-Wl,-e,$3,-T,vmlinux.lds,--build-id=0x$2" \
		vmlinux.c -o vmlinux
}

# profile FORMAT BINARY INPUT...: writes FORMAT, and runs the command that trbe prints.
profile() {
	trbe profile --format "$1" --binary "$2" -o "$1" --symfs "$SYMFS" "${@:3}" \
		>said 2>"$1.warned" || { cat "$1.warned" && false; }
	eval "$(tail -n 1 said)"
}

# finished FORMAT BINARY INPUT [OPTION...]: writes "finished", which the optimiser takes as it is.
finished() {
	trbe profile --format "$1" --binary "$2" -o finished --symfs "$SYMFS" "${@:3}"
}

# counters FUNCTIONS OUTPUT...: "NUMBER FUNCTION LINE COUNT" for those that match, summed.
counters() {
	awk -v wanted="^($1)$" '$1 == "count" && $3 ~ wanted { sum[$2 " " $3 " " $4] += $5 }
		END { for (counter in sum) print counter, sum[counter] }' "${@:2}" | sort -n
}

# agree EXPECTED FOUND: each line's last word is a count, and all before it says of what.
agree() {
	[ -n "$1" ]
	diff <(sort <<<"$1") <(awk '{ key = $0; sub(/ [^ ]*$/, "", key) }
		NR == FNR { wanted[key]; next } key in wanted' <(echo "$1") <(echo "$2") | sort -u)
}

# "FUNCTION LINE COUNT" from a listing of LLVM's or of AutoFDO's, whose lines have that indent.
listed_lines() {
	awk -F '[ :.]+' -v indent="^$1[0-9]" '/^[^ ]/ { name = $1 }
		$0 ~ indent { split($0, half, ": "); print name, $2, half[2] + 0 }'
}

llvm_listing() {
	llvm-profdata-19 merge --sample --text "$1"
}

# These take the optimiser's file, and the lines of counters(). One on line 4 counts calls.

llvm_agrees() {
	local listing

	listing=$(llvm_listing "$1")
	agree "$(awk '{ print $2, $3, $4 } $3 == 4 { print $2, $4 }' <<<"$2")" \
		"$(listed_lines ' ' <<<"$listing" && awk -F : '/^[^ ]/ { print $1, $3 }' <<<"$listing")"
}

gcov_agrees() {
	agree "$(cut -d ' ' -f 2- <<<"$2")" "$(dump_gcov --gcov_version=2 "$1" | listed_lines '  ')"
}

# The file has each counter's move at an offset that AutoFDO's ranges cover as often as it counted.
offsets_agree() {
	agree "$(awk '{ print $1, $4 }' <<<"$2")" "$(perl -e '
		@ranges = map { /^(\w+)-(\w+):(\d+)/ ? [hex $1, hex $2, $3] : () } <STDIN>;
		open FILE, $ARGV[0];
		for ($at = 0; read FILE, $word, 4; $at += 4) {
			$word = unpack "V", $word;
			next if ($word & ~0x1e0) != 0xd28e001f;
			$_->[0] <= $at && $at <= $_->[1] and $sum{$word >> 5 & 15} += $_->[2] for @ranges;
		}
		print "$_ $sum{$_}\n" for keys %sum' "$3" <"$1")"
}

# This takes GCC's dumps of its AutoFDO pass, in which each counter's basic block has its count.
gcc_agrees() {
	agree "$(awk '{ print $1, $4 }' <<<"$1")" "$(awk '
		/^  <bb [0-9]+>/ { count = $3 == "[count:" ? $4 + 0 : "none" }
		/movz xzr/ { sub(/.*0x7000 [+] /, ""); print $0 + 0, count }' "${@:2}")"
}

# The binary and BOLT's version come last. Each counter's basic block has its count, and loses none.
bolt_agrees() {
	local graph

	graph=$("llvm-bolt-$4" "$3" --data="$1" -o /dev/null --print-cfg)
	agree "$(awk '{ printf "#0x70%02x in %d\n#0x70%02x out %d\n", $1, $4, $1, $4 }' <<<"$2")" \
		"$(awk '
		/^  Exec Count : / { count = $4 }
		$2 == "mov" && $3 == "xzr," { marks[++n] = $4; print $4, "in", count }
		/^  Successors: / { count = 0; for (i = 1; i < NF; i++) if ($i == "count:") count += $(i + 1) }
		/^$/ { while (n) print marks[n--], "out", count }' <<<"$graph")"
}
