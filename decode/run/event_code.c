// SPDX-License-Identifier: GPL-2.0
/* The bytes that a range ran, which are not its image's if the code was patched. */
#include "decode/run/capture.h"

/* The event's time is that of a timestamp next to it, or else that of its AUX buffer. */
const uint8_t *trbe_event_code(struct trbe_capture *capture, const struct trbe_event *event,
			       const struct trbe_location *location, size_t *size)
{
	struct when when = { event->time, event->time, event->time, event->tid };
	const struct machine *machine = capture->machine;
	struct code code = { 0 };

	g_rw_lock_reader_lock(&capture->feeding);
	if (machine->has_changes)
		machine_find_code(machine, event->cpu,
				  machine_task(machine, event->tid, event->time), location->address,
				  &when, &code);
	g_rw_lock_reader_unlock(&capture->feeding);
	if (!code.bytes)
		return trbe_code_at(location, size);
	*size = code.end - location->address;
	return code.bytes + (location->address - code.start);
}
