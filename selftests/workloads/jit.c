// SPDX-License-Identifier: GPL-2.0
/*
 * A small JIT compiler that writes jit-PID.dump, and prints "calls NAME COUNT" for each function.
 *
 *	jit [-c] [-n] [-p] [-r] [-w]
 *
 * -c stamps the records with the counter instead of CLOCK_MONOTONIC. -r goes on to put other
 * functions where the first one was. -p goes on to patch a call site, which it does not log. -w
 * keeps the memory writable while it runs. -n writes no dump.
 */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define ARENA_SIZE 65536
#define SLOT	   64 /* instructions */

#define NOP	      0xd503201f
#define RET	      0xd65f03c0
#define B(by)	      (0x14000000 | ((by) & 0x3ffffff))
#define SUBS_X0_1     0xf1000400
#define B_NE_BACK(by) (0x54000001 | (-(by) & 0x7ffff) << 5)

struct prefix {
	uint32_t type, size;
	uint64_t time;
	uint32_t pid, tid;
};

struct function {
	const char *name;
	uint32_t *code;
	uint64_t size, index, calls;
};

static bool use_counter, stays_writable;
static uint32_t *arena;
static int dump = -1;

static uint64_t now(void)
{
	struct timespec time;
	uint64_t ticks;

	if (use_counter) {
		asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
		return ticks;
	}
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void open_dump(void)
{
	const struct {
		uint32_t magic, version, size, machine, unused, pid;
		uint64_t time, flags;
	} header = { 0x4a695444, 1, sizeof(header), EM_AARCH64, 0, getpid(), now(), use_counter };
	char name[32];

	snprintf(name, sizeof(name), "jit-%d.dump", getpid());
	dump = open(name, O_RDWR | O_CREAT | O_TRUNC, 0644);
	/* The mapping is what tells the recording of the file. */
	if (dump < 0 || write(dump, &header, sizeof(header)) < 0 ||
	    mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
		err(1, "%s", name);
}

/* @parts[0] is left for the prefix. */
static void log_record(uint32_t type, struct iovec *parts, int count)
{
	struct prefix prefix = { type, 0, now(), getpid(), gettid() };

	parts[0] = (struct iovec){ &prefix, sizeof(prefix) };
	for (int i = 0; i < count; i++)
		prefix.size += parts[i].iov_len;
	if (dump >= 0 && writev(dump, parts, count) != prefix.size)
		err(1, "cannot write the dump");
}

static void protect(int prot)
{
	if (!stays_writable && mprotect(arena, ARENA_SIZE, PROT_READ | prot))
		err(1, "mprotect");
}

/* Without -w the arena is never writable and executable at once, so each change is a new mapping. */
static void install(struct function *function, int slot, const uint32_t *code)
{
	function->code = arena + (size_t)slot * SLOT;
	protect(PROT_WRITE);
	memcpy(function->code, code, function->size);
	__builtin___clear_cache((char *)function->code, (char *)function->code + function->size);
	protect(PROT_EXEC);
}

static struct function load(const char *name, int slot, const uint32_t *code, int words)
{
	static uint64_t index;
	struct function function = { name, NULL, 4ULL * words, ++index, 0 };
	uint64_t body[4];
	struct iovec parts[] = {
		{ 0 },
		{ body, sizeof(body) },
		{ (char *)name, strlen(name) + 1 },
		{ (void *)code, function.size },
	};

	install(&function, slot, code);
	body[0] = body[1] = (uintptr_t)function.code;
	body[2] = function.size;
	body[3] = function.index;
	log_record(0, parts, 4);
	return function;
}

/* A loop around @padding instructions, which does not start at the function's first. */
static struct function compile(const char *name, int slot, int padding)
{
	uint32_t code[SLOT];

	for (int i = 0; i <= padding; i++)
		code[i] = NOP;
	code[padding + 1] = SUBS_X0_1;
	code[padding + 2] = B_NE_BACK(padding + 1);
	code[padding + 3] = RET;
	return load(name, slot, code, padding + 4);
}

static void move(struct function *function, int slot)
{
	uint64_t body[] = { 0, (uintptr_t)function->code, 0, function->size, function->index };
	struct iovec parts[] = { { 0 }, { body, sizeof(body) } };

	install(function, slot, function->code);
	body[0] = body[2] = (uintptr_t)function->code;
	log_record(1, parts, 2);
}

/* The naps end the AUX record, which is all that places the calls if timestamps cannot. */
static void call(struct function *function, int times)
{
	usleep(2000);
	for (int i = 0; i < times; i++, function->calls++)
		((void (*)(uint64_t))function->code)(3);
	usleep(2000);
}

static void print_calls(const struct function *function)
{
	printf("calls %s %lu\n", function->name, function->calls);
}

/* Both targets leave the same trace, so that only the site's own bytes tell them apart. */
static void patch_site(void)
{
	struct function old = compile("jit_old", 4, 1), new = compile("jit_new", 5, 1);
	struct function site = load("jit_site", 3, (uint32_t[]){ NOP, B(SLOT - 1) }, 2);

	call(&site, 1000);
	old.calls = site.calls;
	install(&site, 3, (uint32_t[]){ NOP, B(2 * SLOT - 1) });
	call(&site, 3000);
	new.calls = site.calls - old.calls;
	print_calls(&old);
	print_calls(&new);
}

int main(int argc, char **argv)
{
	struct function first, moved;
	bool reuse = false, patch = false, logs = true;
	int option;

	while ((option = getopt(argc, argv, "cnprw")) != -1) {
		if (option == '?')
			return 2;
		use_counter |= option == 'c';
		logs &= option != 'n';
		patch |= option == 'p';
		reuse |= option == 'r';
		stays_writable |= option == 'w';
	}
	arena = mmap(NULL, ARENA_SIZE,
		     stays_writable ? PROT_READ | PROT_WRITE | PROT_EXEC : PROT_NONE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (arena == MAP_FAILED)
		err(1, "mmap");
	if (logs)
		open_dump();

	first = compile("jit_first", 0, 1);
	moved = compile("jit_moved", 1, 2);
	call(&first, 100);
	call(&moved, 20);
	move(&moved, 2);
	call(&moved, 30);
	print_calls(&first);
	print_calls(&moved);

	for (int i = 0; reuse && i < 2; i++) {
		struct function next = compile(i ? "jit_third" : "jit_second", 0, 5 + 4 * i);

		call(&next, 200 + i);
		print_calls(&next);
	}
	if (patch)
		patch_site();
	return 0;
}
