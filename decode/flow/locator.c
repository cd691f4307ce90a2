// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/locator.h"

void locator_init(struct locator *locator, const struct machine *machine)
{
	*locator = (struct locator){ .machine = machine };
	stamps_init(&locator->stamps, machine->source.recording, &locator->window);
}

void locator_clear(struct locator *locator)
{
	stamps_clear(&locator->stamps);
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
	locator->scope_checked = false;
	locator->timed_to = 0;
	locator->timed_epoch++;
}

void locator_enter(struct locator *locator, const struct segment *segment)
{
	hop_window_forget(&locator->window);
	stamps_enter(&locator->stamps, segment);
	locator->segment = segment;
	locator->waits =
		FIELD(segment->config.idr2, 31, 31) && is_at_least_etm(&segment->config, 3);
	set_thread(locator, segment->aux->tid);
}

/* Under VHE the kernel keeps the thread ID in CONTEXTIDR_EL2, which is traced as the VMID. */
void locator_set_context(struct locator *locator, u32 cid, u32 vmid)
{
	const struct aux_buffer *aux = locator->segment->aux;
	u32 configr = locator->segment->config.configr;
	bool in_vmid = (configr & CONFIGR_VMID) && (configr & CONFIGR_VMIDOPT);
	int tid = (int)(in_vmid ? vmid : cid);

	/* On a whole CPU, 0 is the idle task. Elsewhere it means that the IDs are withheld. */
	if (!(in_vmid || (configr & CONFIGR_CID)) || (!tid && aux->tid != TRBE_NO_ID) ||
	    aux->one_thread)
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

/* The threads of a process, and the segments of an AUX buffer, share their answers. */
static void check_scope(struct locator *locator)
{
	const struct aux_buffer *aux = locator->segment->aux;
	struct locator_scope *old = &locator->scope, new = {
		.space = locator->task ? locator->task->space : NULL,
		.begin = aux->begin,
		.end = aux->end,
		.updates = locator->machine->updates,
		.cpu = aux->cpu,
		.has_thread = locator->tid > 0,
		.waits = locator->waits,
	};
	bool same_view = locator->epoch && old->space == new.space && old->updates == new.updates &&
			 old->cpu == new.cpu && old->has_thread == new.has_thread &&
			 old->waits == new.waits;
	unsigned int kept = 0;

	locator->scope_checked = true;
	if (same_view && old->begin == new.begin && old->end == new.end)
		return;
	for (unsigned int i = 0; same_view && i < MIN(locator->cached, LOCATOR_CACHE); i++)
		if (lifetime_covers(locator->cache[i].lifetime, new.begin, new.end))
			locator->cache[kept++] = locator->cache[i];
	*old = new;
	locator->cached = kept;
	locator->last = 0;
	locator->epoch++;
	locator->view_epoch += !same_view;
}

void locator_lapse(struct locator *locator, size_t offset)
{
	if (!locator->scope_checked)
		check_scope(locator);
	if (locator_is_past_timed(locator, offset)) {
		locator->timed_to = 0;
		locator->timed_epoch++;
	}
}

static const struct code *find_in_aux(struct locator *locator, u64 address)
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

static const struct code *find_by_time(struct locator *locator, u64 address, size_t offset)
{
	const struct task *task = locator->task;
	struct when when = aux_time(locator);

	if (locator->timed_to && holds(&locator->timed, address))
		return &locator->timed;

	locator->timed_from = offset;
	locator->timed_to = stamps_narrow(&locator->stamps, offset, &when);
	if (task && task->forked && task->born <= when.latest)
		when.earliest = MAX(when.earliest, task->born);
	look_up(locator, address, &when, &locator->timed);
	return &locator->timed;
}

const struct code *locator_find(struct locator *locator, u64 address, size_t offset)
{
	const struct code *code;

	locator_advance(locator, offset);
	code = find_in_aux(locator, address);
	if (!code->bytes &&
	    (code->failure == TRBE_CAUSE_AMBIGUOUS_IMAGE ||
	     code->failure == TRBE_CAUSE_CHANGED_CODE || code->failure == TRBE_CAUSE_UNTRACED))
		return find_by_time(locator, address, offset);
	return code;
}
