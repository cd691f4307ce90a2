// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/locator.h"

#include "decode/packet/timestamps.h"

void locator_init(struct locator *locator, const struct machine *machine)
{
	*locator = (struct locator){ .machine = machine };
}

void locator_clear(struct locator *locator)
{
	g_clear_pointer(&locator->stamps, g_array_unref);
}

static void set_thread(struct locator *locator, int tid)
{
	const struct aux_buffer *aux = locator->segment->aux;

	locator->tid = tid;
	locator->task = machine_task(locator->machine, tid, aux->end);
	if (locator->task)
		locator->pid = locator->task->pid;
	else
		locator->pid = tid == aux->tid ? aux->pid : TRBE_NO_ID;
	if (!tid)
		locator->pid = 0;
	locator->cached = 0;
	locator->timed_to = 0;
}

void locator_enter(struct locator *locator, const struct segment *segment)
{
	locator_clear(locator);
	locator->segment = segment;
	set_thread(locator, segment->aux->tid);
}

/* Under VHE the kernel keeps the thread ID in CONTEXTIDR_EL2, which is traced as the VMID. */
void locator_set_context(struct locator *locator, u32 cid, u32 vmid)
{
	const struct aux_buffer *aux = locator->segment->aux;
	u32 configr = aux->unit->config.configr;
	bool in_vmid = (configr & CONFIGR_VMID) && (configr & CONFIGR_VMIDOPT);
	int tid = (int)(in_vmid ? vmid : cid);

	/* On a whole CPU, 0 is the idle task. Elsewhere it means that the IDs are withheld. */
	if (!(in_vmid || (configr & CONFIGR_CID)) || (!tid && aux->tid != TRBE_NO_ID))
		tid = aux->tid;
	if (tid != locator->tid)
		set_thread(locator, tid);
}

static bool holds(const struct code *code, u64 address)
{
	return address >= code->start && address < code->end;
}

static void look_up(struct locator *locator, u64 address, const struct when *when,
		    struct code *code)
{
	machine_find_code(locator->machine, locator->segment->aux->cpu, locator->task, address,
			  when, code);
}

static struct when aux_time(const struct locator *locator)
{
	const struct aux_buffer *aux = locator->segment->aux;

	return (struct when){ .earliest = aux->begin, .latest = aux->end, .tid = locator->tid };
}

const struct code *locator_find_in_aux(struct locator *locator, u64 address)
{
	struct when when;

	if (locator->cached && holds(&locator->cache[locator->last], address))
		return &locator->cache[locator->last];

	for (locator->last = 0; locator->last < MIN(locator->cached, LOCATOR_CACHE);
	     locator->last++)
		if (holds(&locator->cache[locator->last], address))
			return &locator->cache[locator->last];

	when = aux_time(locator);
	locator->last = locator->cached++ % LOCATOR_CACHE;
	look_up(locator, address, &when, &locator->cache[locator->last]);
	return &locator->cache[locator->last];
}

static const GArray *stamps_of(struct locator *locator)
{
	if (!locator->stamps)
		locator->stamps = stamps_scan(locator->machine->source.recording, locator->segment);
	return locator->stamps;
}

struct when locator_segment_time(struct locator *locator)
{
	struct when whole = aux_time(locator), last = whole;

	stamps_narrow(stamps_of(locator), 0, &whole);
	stamps_narrow(stamps_of(locator), locator->segment->size, &last);
	whole.latest = last.latest;
	return whole;
}

const struct code *locator_find(struct locator *locator, u64 address, size_t offset)
{
	const struct code *code = locator_find_in_aux(locator, address);
	const struct task *task = locator->task;
	struct when when;

	if (!is_ambiguous(code))
		return code;
	if (offset >= locator->timed_from && offset < locator->timed_to &&
	    holds(&locator->timed, address))
		return &locator->timed;

	when = aux_time(locator);
	locator->timed_from = offset;
	locator->timed_to = stamps_narrow(stamps_of(locator), offset, &when);
	if (task && task->forked && task->born <= when.latest)
		when.earliest = MAX(when.earliest, task->born);
	look_up(locator, address, &when, &locator->timed);
	return &locator->timed;
}
