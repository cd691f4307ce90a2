// SPDX-License-Identifier: GPL-2.0
/*
 * A program that changes its own code. It prints "calls NAME COUNT" for each function that it
 * counts. Most modes call a site that branches to before(), patch it, and go on to reach after().
 * A number after the mode makes it wait that many milliseconds before it exits.
 *
 *	patches rwx	the page is made writable as well as executable, for the patch alone
 *	patches wx	it is writable or executable, but never both
 *	patches open	it stays writable and executable
 *	patches undo	the same, but the patch is taken back and the page is closed
 *	patches poke	a debugger writes the patch, of which the kernel makes no record
 *	patches file	it writes the patch to its own file, for which ld.so must start it
 *	patches fork	as wx, but a child makes the later calls
 *	patches huge	the page is moved to anonymous memory, as for huge pages, and not patched
 *	patches none	nothing changes
 *	patches unlink	the program deletes its own file
 *	patches bpf	it loads and runs two BPF programs, one after the other, 50 times each
 *	patches bpf-load COMMAND...	it loads a third, and leaves that to a command
 *	patches bpf-run	it runs the one that was left to it
 */
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIRST_CALLS  1000
#define LATER_CALLS  3000
#define EARLY_BPF_FD 9
#define BPF_RUNS     50

static volatile unsigned long before_calls, after_calls;

static __attribute__((noipa, used)) void before(void)
{
	before_calls++;
}

static __attribute__((noipa)) void after(void)
{
	after_calls++;
}

/* It has a page to itself, of any size. */
asm(".text; .balign 65536; .type site, %function; site: b before; .size site, 4; .balign 65536");
void site(void);

static void call_site(int times)
{
	while (times--)
		site();
}

static uint32_t *site_word(void)
{
	return (uint32_t *)site;
}

static uint32_t branch_to(void (*target)(void))
{
	return 0x14000000 | (((uintptr_t)target - (uintptr_t)site) >> 2 & 0x3ffffff);
}

static void protect(int prot)
{
	if (mprotect(site_word(), getpagesize(), PROT_READ | prot))
		err(1, "mprotect");
}

static void patch(void (*target)(void))
{
	*site_word() = branch_to(target);
	__builtin___clear_cache((char *)site_word(), (char *)(site_word() + 1));
}

static void patch_under(int prot)
{
	protect(prot);
	patch(after);
	protect(PROT_EXEC);
}

/* A child is the debugger. A debugger writes eight bytes at a time. */
static void patch_as_debugger(void)
{
	pid_t self = getpid(), child = fork();
	int status;

	if (!child)
		_exit(ptrace(PTRACE_ATTACH, self, NULL, NULL) || waitpid(self, &status, 0) < 0 ||
		      ptrace(PTRACE_POKETEXT, self, site_word(), (uintptr_t)branch_to(after)) ||
		      ptrace(PTRACE_DETACH, self, NULL, NULL));
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		errx(1, "the child could not patch its parent");
}

static void patch_file(const char *program)
{
	extern char __executable_start[];
	uint32_t word = branch_to(after);
	int fd = open(program, O_WRONLY);

	if (pwrite(fd, &word, sizeof(word), (char *)site_word() - __executable_start) < 0)
		err(1, "%s", program);
	__builtin___clear_cache((char *)site_word(), (char *)(site_word() + 1));
}

static void move_to_anonymous_memory(void)
{
	size_t size = getpagesize();
	void *copy = malloc(size);

	memcpy(copy, site_word(), size);
	if (mmap(site_word(), size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		 -1, 0) == MAP_FAILED)
		err(1, "mmap");
	memcpy(site_word(), copy, size);
	__builtin___clear_cache((char *)site_word(), (char *)site_word() + size);
	protect(PROT_EXEC);
	free(copy);
}

static void leave_to_child(void)
{
	pid_t child = fork();
	int status;

	if (child < 0)
		err(1, "fork");
	if (child)
		exit(waitpid(child, &status, 0) < 0 || status);
}

static int bpf(int command, union bpf_attr *attr)
{
	int ret = syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (ret < 0)
		err(1, "bpf command %d", command);
	return ret;
}

/* The program counts down from @rounds. */
static int load_bpf(const char *name, int rounds)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = rounds },
		{ .code = BPF_ALU64 | BPF_SUB | BPF_K, .imm = 1 },
		{ .code = BPF_JMP | BPF_JNE | BPF_K, .off = -2 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr load;

	memset(&load, 0, sizeof(load));
	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (uintptr_t)code;
	load.insn_cnt = sizeof(code) / sizeof(*code);
	load.license = (uintptr_t)"GPL";
	snprintf(load.prog_name, sizeof(load.prog_name), "%s", name);
	return bpf(BPF_PROG_LOAD, &load);
}

static void run_bpf(int program)
{
	static const char packet[64];
	union bpf_attr run;

	memset(&run, 0, sizeof(run));
	run.test.prog_fd = program;
	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = BPF_RUNS;
	bpf(BPF_PROG_TEST_RUN, &run);
	close(program);
}

static void change(const char *mode, const char *program)
{
	if (!strcmp(mode, "rwx")) {
		patch_under(PROT_WRITE | PROT_EXEC);
	} else if (!strcmp(mode, "wx")) {
		patch_under(PROT_WRITE);
	} else if (!strcmp(mode, "open") || !strcmp(mode, "undo")) {
		protect(PROT_WRITE | PROT_EXEC);
		patch(after);
	} else if (!strcmp(mode, "poke")) {
		patch_as_debugger();
	} else if (!strcmp(mode, "file")) {
		patch_file(program);
	} else if (!strcmp(mode, "fork")) {
		patch_under(PROT_WRITE);
		leave_to_child();
	} else if (!strcmp(mode, "huge")) {
		move_to_anonymous_memory();
	} else if (!strcmp(mode, "unlink")) {
		if (unlink(program))
			err(1, "%s", program);
	} else if (!strcmp(mode, "bpf")) {
		run_bpf(load_bpf("first", 3));
		run_bpf(load_bpf("second", 7));
	} else if (!strcmp(mode, "bpf-run")) {
		run_bpf(EARLY_BPF_FD);
	} else if (strcmp(mode, "none") != 0) {
		errx(2, "'%s' is not a mode", mode);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "bpf-load") && argc > 2) {
		dup2(load_bpf("early", 5), EARLY_BPF_FD);
		execvp(argv[2], argv + 2);
		err(1, "%s", argv[2]);
	}
	call_site(FIRST_CALLS);
	change(mode, argv[0]);
	call_site(LATER_CALLS);
	if (!strcmp(mode, "undo")) {
		patch(before);
		protect(PROT_EXEC);
		call_site(FIRST_CALLS);
	}
	if (argc > 2)
		usleep(strtoul(argv[2], NULL, 10) * 1000);
	printf("calls before %lu\ncalls after %lu\n", before_calls, after_calls);
	return 0;
}
