// SPDX-License-Identifier: GPL-2.0
#include "decode/image/code_view.h"

struct code_view view_of(const struct machine *machine, int cpu, int tid, u64 time)
{
	return (struct code_view){
		.machine = machine,
		.task = machine_task(machine, tid, time),
		.cpu = cpu,
		.when = { .earliest = time, .latest = time, .tid = tid },
	};
}

const struct code *view_find(struct code_view *view, u64 address)
{
	struct code *code = &view->code;

	if (!code->bytes || address < code->start || address >= code->end)
		machine_find_code(view->machine, view->cpu, view->task, address, &view->when, code);
	return code;
}

struct trbe_location view_locate(struct code_view *view, u64 address)
{
	return location_in(view_find(view, address), address);
}
