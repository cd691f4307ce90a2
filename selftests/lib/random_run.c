// SPDX-License-Identifier: GPL-2.0
#include "selftests/lib/random_run.h"

#define WORDS	    1500
#define SYNC_PERIOD 700
#define STACK_DEPTH 8

/* The same file is mapped at each of these, so that addresses of every length occur. */
static const u64 bases[] = { 0x400000, 0x410000, 0x7000000, 0xffff80000000 };

struct cpu {
	struct random_run *run;
	GRand *random;
	struct encoder encoder;
	GString *atoms; /* not sent yet */
	u32 code[WORDS];
	int offsets[WORDS]; /* of the direct branches */
	u64 base;
	int word;
	u64 stack[STACK_DEPTH];
	int depth;
	size_t next_sync;
	bool in_sync; /* a sync has been sent, and its address is still due */
};

static int below(struct cpu *cpu, int limit)
{
	return g_rand_int_range(cpu->random, 0, limit);
}

static void make_program(struct cpu *cpu)
{
	for (int i = 0; i < WORDS; i++) {
		int near = i + below(cpu, 40) - 15;
		int offset = CLAMP(near, 0, WORDS - 1) - i;
		const u32 choices[] = {
			BNE(offset), BNE(offset), CBZ(offset), TBZ(offset), B(offset), BL(offset),
			RET,	     RETAA,	  BR,	       BLR,	    ISB,       WFE,
		};

		cpu->code[i] = below(cpu, 4) ? NOP : choices[below(cpu, G_N_ELEMENTS(choices))];
		cpu->offsets[i] = offset;
	}
	cpu->code[WORDS - 1] = BR;
}

static u64 pc(const struct cpu *cpu)
{
	return cpu->base + 4 * cpu->word;
}

static struct encoder *after_atoms(struct cpu *cpu)
{
	encode_atoms(&cpu->encoder, cpu->atoms->str);
	g_string_truncate(cpu->atoms, 0);
	return &cpu->encoder;
}

static void jump_anywhere(struct cpu *cpu)
{
	cpu->base = bases[below(cpu, 3) ? 0 : below(cpu, G_N_ELEMENTS(bases))];
	cpu->word = below(cpu, 30) * (WORDS / 30);
}

static void take_exception(struct cpu *cpu, bool at_target)
{
	encode_exception(after_atoms(cpu), 14, pc(cpu), at_target);
	cpu->run->exceptions++;
	cpu->depth = 0;
	cpu->encoder.tid = 10 + below(cpu, 2);
	jump_anywhere(cpu);
	encode_byte(&cpu->encoder, 0x04);
	encode_context(&cpu->encoder, pc(cpu));
}

static void send_sync(struct cpu *cpu)
{
	if (!cpu->in_sync)
		encode_sync(after_atoms(cpu));
	encode_context(after_atoms(cpu), pc(cpu));
	cpu->in_sync = false;
	cpu->depth = 0;
	cpu->next_sync = cpu->run->one_sync ? SIZE_MAX : cpu->encoder.bytes->len + SYNC_PERIOD;
}

static bool is_sync_due(const struct cpu *cpu)
{
	return cpu->encoder.bytes->len > cpu->next_sync;
}

/* As on a Juno, half of the syncs come an atom before their address. */
static void send_atom(struct cpu *cpu, bool taken)
{
	char *skipped = cpu->atoms->str + cpu->atoms->len;

	if (is_sync_due(cpu) && below(cpu, 2)) {
		encode_sync(after_atoms(cpu));
		cpu->in_sync = true;
		cpu->depth = 0;
	} else if (taken && cpu->run->sources && !is_sync_due(cpu) && below(cpu, 2)) {
		while (skipped > cpu->atoms->str && skipped[-1] == 'N')
			skipped--;
		g_string_truncate(cpu->atoms, skipped - cpu->atoms->str);
		encode_source(after_atoms(cpu), pc(cpu));
		return;
	}
	g_string_append_c(cpu->atoms, taken ? 'E' : 'N');
}

static void push(struct cpu *cpu)
{
	if (cpu->depth == STACK_DEPTH)
		memmove(cpu->stack, cpu->stack + 1, --cpu->depth * sizeof(u64));
	cpu->stack[cpu->depth++] = pc(cpu) + 4;
}

static void run_indirect(struct cpu *cpu, u32 opcode)
{
	if (opcode == BLR)
		push(cpu);
	if (opcode == RET && cpu->depth && cpu->run->return_stack) {
		u64 address = cpu->stack[--cpu->depth];

		cpu->base = address & ~0xffffULL;
		cpu->word = (int)(address & 0xffff) / 4;
		return;
	}

	jump_anywhere(cpu);
	if (cpu->run->cycles && !below(cpu, 20))
		encode(after_atoms(cpu), "raw:12");
	if (!cpu->in_sync && !below(cpu, 50))
		take_exception(cpu, true);
	else if (is_sync_due(cpu))
		send_sync(cpu);
	else
		encode_address(after_atoms(cpu), pc(cpu));
}

/* Most conditional branches are biased, so that long runs of atoms occur too. */
static bool is_taken(struct cpu *cpu, u32 opcode)
{
	int offset = cpu->offsets[cpu->word];

	if (opcode == B(offset) || opcode == BL(offset))
		return true;
	return cpu->word % 3 ? below(cpu, 8) : below(cpu, 2);
}

static void run_instruction(struct cpu *cpu)
{
	u32 opcode = cpu->code[cpu->word];
	bool indirect = opcode == RET || opcode == RETAA || opcode == BR || opcode == BLR;
	bool waypoint = opcode == ISB || opcode == WFE;
	bool taken = opcode != NOP && !waypoint && (indirect || is_taken(cpu, opcode));

	cpu->run->instructions++;
	cpu->run->taken_branches += taken;
	if (opcode != NOP)
		send_atom(cpu, taken || waypoint);

	if (indirect) {
		run_indirect(cpu, opcode);
		return;
	}
	if (opcode == BL(cpu->offsets[cpu->word]))
		push(cpu);
	cpu->word += taken ? cpu->offsets[cpu->word] : 1;
	if (taken && cpu->run->broadcast && !cpu->in_sync)
		encode_address(after_atoms(cpu), pc(cpu));
	if (opcode != NOP && is_sync_due(cpu) && (cpu->in_sync || below(cpu, 2)))
		send_sync(cpu);
}

static void run_once(struct cpu *cpu)
{
	run_instruction(cpu);
	if (!below(cpu, 300))
		take_exception(cpu, false);
	if (!below(cpu, 500))
		encode_timestamp(after_atoms(cpu), cpu->run->instructions / 64 + 1);
	if (cpu->run->cycles && !below(cpu, 200))
		encode(after_atoms(cpu), below(cpu, 2) ? "raw:030105" : "raw:0f");
	if (cpu->run->cycles && !below(cpu, 100))
		encode(after_atoms(cpu), below(cpu, 2) ? "raw:0e8101" : "raw:0c03");
}

GByteArray *random_run(struct story *story, struct random_run *run)
{
	g_autofree struct cpu *cpu = g_new0(struct cpu, 1);

	cpu->run = run;
	cpu->random = g_rand_new_with_seed(run->seed);
	cpu->atoms = g_string_new(NULL);
	cpu->encoder = (struct encoder){ .bytes = g_byte_array_new(), .tid = 10 };
	cpu->encoder.cycle_threshold = run->cycles ? 16 : 0;

	make_program(cpu);
	story->units[0].config.configr |= run->return_stack ? CONFIGR_RETURN_STACK : 0;
	story_program(story, "/random", "first=0 second=400 third=900", cpu->code, WORDS);
	for (size_t i = 0; i < G_N_ELEMENTS(bases); i++)
		story_mmap_size(story, i == 2 && run->missing_library ? "/absent" : "/random",
				bases[i], 0x2000);
	story_fork(story, 10, 11);

	jump_anywhere(cpu);
	send_sync(cpu);
	while (cpu->encoder.bytes->len < run->trace_size)
		run_once(cpu);
	take_exception(cpu, false);

	g_string_free(cpu->atoms, TRUE);
	g_rand_free(cpu->random);
	return cpu->encoder.bytes;
}
