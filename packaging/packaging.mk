# SPDX-License-Identifier: GPL-2.0
# libtrbe as others link with it, the man pages, make install and make deb.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
OBJCOPY ?= objcopy

version := $(shell sed -n 's/.*define TRBE_VERSION "\(.*\)"/\1/p' include/trbe/trbe.h)
soname := libtrbe.so.0
fill_in = sed -e 's|@VERSION@|$(version)|; s|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|' \
	-e 's|@LIBRARIES@|$(LIBRARIES)|'

.PHONY: libraries man install install-fleet install-dkms deb

libraries: $(O)/$(soname) $(O)/libtrbe.a

$(O)/$(soname): $(call objects,$(lib_sources)) decode/libtrbe.map
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.o,$^) $(TRBE_LDLIBS) \
		-Wl,-soname,$(soname),--version-script,decode/libtrbe.map,--no-undefined-version,-z,defs

# One object with only the API global, so that no inner name can clash with a program's.
$(O)/libtrbe.a: $(call objects,$(lib_sources))
	@$(CC) -r -nostdlib -o $(O)/libtrbe.o $^
	@$(OBJCOPY) --wildcard --keep-global-symbol 'trbe_*' $(O)/libtrbe.o
	$(call say,AR) rm -f $@ && $(AR) rcs $@ $(O)/libtrbe.o

# The pages are made from the tool's own help and from the headers, so they cannot fall behind.
man: $(O)/man/trbe.1
$(O)/man/trbe.1: $(O)/trbe $(wildcard Documentation/man/* include/trbe/*.h)
	$(call say,MAN) Documentation/man/generate $(O)/trbe $(@D) include/trbe/trbe.h \
		$(filter-out %/trbe.h,$(wildcard include/trbe/*.h))

to := $(DESTDIR)$(PREFIX)

install: all libraries man install-fleet
	install -D -t '$(to)/bin' $(O)/trbe
	install -D -m 644 -t '$(to)/include/trbe' include/trbe/*.h
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(O)/$(soname) $(O)/libtrbe.a
	ln -sf $(soname) '$(DESTDIR)$(LIBDIR)/libtrbe.so'
	$(fill_in) packaging/libtrbe.pc.in | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/libtrbe.pc'
	install -D -m 644 -t '$(to)/share/man/man1' $(O)/man/*.1
	install -D -m 644 -t '$(to)/share/man/man3' $(O)/man/*.3
	install -D -m 644 packaging/completion.bash '$(to)/share/bash-completion/completions/trbe'
	install -D -m 644 -t '$(to)/share/doc/trbe' README.md CHANGELOG.md
	install -D -m 644 -t '$(to)/share/doc/trbe/Documentation' Documentation/*.md Documentation/*.png

install-fleet:
	install -D -t '$(to)/libexec/trbe' packaging/fleet/fleet-run
	install -D -m 644 -t '$(to)/lib/systemd/system' packaging/fleet/trbe-fleet@.timer
	$(fill_in) packaging/fleet/trbe-fleet@.service.in | \
		install -m 644 /dev/stdin '$(to)/lib/systemd/system/trbe-fleet@.service'

# DKMS looks in /usr/src, whatever PREFIX is.
dkms_source := $(DESTDIR)/usr/src/trbe-$(version)

install-dkms:
	mkdir -p '$(dkms_source)'
	cp --parents --no-preserve=mode Kbuild $(filter-out %.mod.c,\
		$(wildcard drivers/*.h drivers/*/*.[ch] drivers/*/Kbuild)) '$(dkms_source)'
	$(fill_in) packaging/dkms.conf.in >'$(dkms_source)/dkms.conf'
	awk -f packaging/dkms.awk drivers/*/Kbuild >>'$(dkms_source)/dkms.conf'
	install -D -m 644 packaging/modprobe.conf '$(to)/lib/modprobe.d/trbe.conf'

# The packages land in $(O)/deb. Their objects are kept, so that a second build is quick.
deb:
	rm -rf $(O)/deb/*.deb $(O)/deb/trbe/debian
	mkdir -p $(O)/deb/trbe
	cp -r packaging/debian $(O)/deb/trbe
	$(fill_in) -e "s/@DATE@/$$(date -R)/" packaging/debian/changelog >$(O)/deb/trbe/debian/changelog
	cd $(O)/deb/trbe && MAKEFLAGS= TRBE_SOURCE='$(CURDIR)' \
		dpkg-buildpackage --build=binary --no-pre-clean --no-sign --jobs=auto
