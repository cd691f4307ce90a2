// SPDX-License-Identifier: GPL-2.0
/*
 * Running out of memory ends the command with a message.
 *
 * Each library has its own answer to a failed allocation: GLib allocates again to say so, and
 * crashes; OpenCSD throws through C; libdw, Jansson and the demangler return less than they should.
 * So the command stands between all of them and the allocator, and none sees a failure.
 */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli.h"

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

/* A sanitizer has its own allocator and its own handler for faults. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
	__has_feature(address_sanitizer) || __has_feature(thread_sanitizer)

void cli_watch_memory(void)
{
}

#else

/* The kernel keeps this much free below a stack, and no frame of ours is larger. */
#define STACK_GAP (1 << 20)

static uintptr_t stack_top, stack_limit;

/* Outputs are unnamed until they are whole, so that nothing is left to undo. */
static G_NORETURN void give_up(const char *message)
{
	static atomic_flag ending = ATOMIC_FLAG_INIT;

	while (atomic_flag_test_and_set(&ending))
		pause();
	TEMP_FAILURE_RETRY(write(STDERR_FILENO, message, strlen(message)));
	_exit(EXIT_FAILURE);
}

static void *checked(void *block, bool wanted)
{
	if (G_UNLIKELY(!block) && wanted && errno == ENOMEM)
		give_up("trbe: out of memory; allow more (see 'ulimit -v'), or use fewer threads (-j) or less trace\n");
	return block;
}

/* The allocator's own function, which a preloaded library may have replaced. */
#define next(name)                                                                           \
	({                                                                                   \
		static typeof(name) *_Atomic found;                                          \
		typeof(name) *function = atomic_load_explicit(&found, memory_order_relaxed); \
		if (G_UNLIKELY(!function))                                                   \
			found = function = dlsym(RTLD_NEXT, #name);                          \
		function;                                                                    \
	})

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
void *malloc(size_t size)
{
	return checked(next(malloc)(size), true);
}

void *calloc(size_t count, size_t size)
{
	return checked(next(calloc)(count, size), true);
}

void *realloc(void *block, size_t size)
{
	return checked(next(realloc)(block, size), size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return checked(next(aligned_alloc)(alignment, size), true);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
	int error = next(posix_memalign)(block, alignment, size);

	if (error == ENOMEM) {
		errno = error;
		checked(NULL, true);
	}
	return error;
}

/* A program that cannot be mapped would pass for a missing one. Its last try is a private map. */
void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *block = next(mmap)(address, size, protection, flags, fd, offset);

	if (block == MAP_FAILED && fd >= 0 && (flags & MAP_TYPE) == MAP_PRIVATE)
		checked(NULL, true);
	return block;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* The main thread's stack grows on demand, and faults if it cannot. Any other fault comes again. */
static void on_fault(int signal, siginfo_t *info, void *context G_GNUC_UNUSED)
{
	uintptr_t depth = stack_top - (uintptr_t)info->si_addr;

	if (info->si_code > 0 && depth < stack_limit + STACK_GAP)
		give_up("trbe: out of memory for the stack; allow more (see 'ulimit -s' and 'ulimit -v')\n");
	if (info->si_code <= 0)
		raise(signal);
}

void cli_watch_memory(void)
{
	static char spare[1 << 16];
	struct sigaction action = { .sa_sigaction = on_fault,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND };
	struct rlimit limit;

	/* Each thread's own arena would take 64 MiB of a limited address space. */
	if (!getrlimit(RLIMIT_AS, &limit) && limit.rlim_cur != RLIM_INFINITY)
		mallopt(M_ARENA_MAX, 1);

	stack_top = (uintptr_t)__builtin_frame_address(0);
	stack_limit = getrlimit(RLIMIT_STACK, &limit) ? 0 : MIN(limit.rlim_cur, 1UL << 30);
	if (!sigaltstack(&(stack_t){ .ss_sp = spare, .ss_size = sizeof(spare) }, NULL))
		sigaction(SIGSEGV, &action, NULL);
}

#endif
