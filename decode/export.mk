# SPDX-License-Identifier: GPL-2.0
# The assembler reads these, so the compiler's list of dependencies lacks them.
$(O)/decode/export/html/page.o: decode/export/html/page.css decode/export/html/page.js
