// SPDX-License-Identifier: GPL-2.0
/* One of two plug-ins that "forest" loads in turn, mostly at one address. */
#include "forest.h"

void plug(unsigned int x, unsigned int steps)
{
	MARK(MARK_PLUG);
	wander(x, steps);
}
