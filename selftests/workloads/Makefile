# SPDX-License-Identifier: GPL-2.0
#
# The guest's programs; emulator/run builds them with the cross compiler.
#
# NAME.c, NAME.cc or NAME.S becomes /opt/bin/NAME, a dynamic PIE; NAME.sh is
# copied there; libNAME.c becomes /opt/lib/libNAME.so. NAME.flags, if there is
# one, is a make fragment for what differs:
#
#	$(BIN)/NAME: LDFLAGS += -static
#	$(BIN)/NAME: $(LIB)/libother.so
#	PROGRAMS += $(BIN)/NAME-O0		# with a rule that uses $(LINK)

BIN := $(O)/bin
LIB := $(O)/lib

CFLAGS := -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -pthread
LDFLAGS := -Wl,--build-id -Wl,-rpath,/opt/lib
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c %.cc %.S %.so,$^) $(LDLIBS)

PROGRAMS := $(addprefix $(BIN)/,$(basename $(filter-out lib%,$(wildcard *.c *.cc *.S *.sh))))
LIBRARIES := $(patsubst %.c,$(LIB)/%.so,$(wildcard lib*.c))

# The model's own guest programs go with them.
VPATH := ../../emulator/model/guest
PROGRAMS += $(patsubst $(VPATH)/%.c,$(BIN)/%,$(wildcard $(VPATH)/*.c))

.DEFAULT_GOAL := all
include $(wildcard *.flags)

# Any program may depend on these.
COMMON := Makefile $(wildcard *.h *.flags $(VPATH)/*.h $(VPATH)/../*.h)

.PHONY: all install
all: $(PROGRAMS) $(LIBRARIES) | $(BIN)
$(PROGRAMS) $(LIBRARIES): $(COMMON) | $(BIN) $(LIB)

# O may still hold programs whose sources are gone.
install: all
	install -D -t $(DESTDIR)/bin $(PROGRAMS)
	install -D -t $(DESTDIR)/lib $(LIBRARIES)

$(BIN) $(LIB):
	mkdir -p $@

$(BIN)/%: %.c
	$(LINK)

$(BIN)/%: %.S
	$(LINK)

$(BIN)/%: %.cc
	$(LINK) -lstdc++

$(BIN)/%: %.sh
	install $< $@

$(LIB)/%.so: %.c
	$(LINK) -shared -fPIC -Wl,-soname,$(@F)
