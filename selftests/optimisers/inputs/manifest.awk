# SPDX-License-Identifier: GPL-2.0
# A manifest for ninja: so many libraries of so many files, each of which needs so many headers.
BEGIN {
	print "cflags = -O2 -Wall\nout = build/release"
	print "rule generate\n  command = generate $out\n  description = GEN $out"
	print "rule cc\n  command = cc $cflags $defines -c $in -o $out\n  description = CC $out"
	print "rule ar\n  command = ar rcs $out $in\n  description = AR $out"
	for (l = 0; l < libraries; l++) {
		objects = ""
		for (f = 0; f < files; f++) {
			print "build lib" l "/src/../file" f ".c lib" l "/file" f ".h: generate"
			needs = ""
			for (h = 0; h < headers; h++)
				needs = needs " lib" (l * h + f) % (l + 1) "/file" (f * 7 + h) % files ".h"
			objects = objects " $out/lib" l "/file" f ".o"
			print "build $out/lib" l "/file" f ".o: cc lib" l "/file" f ".c |" needs
			if (f % headers == 0)
				print "  defines = -DLIBRARY=" l " -DFILE=" f
		}
		print "build $out/lib" l ".a: ar" objects (l ? " || $out/lib" int(l / 2) ".a" : "")
	}
}
