/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Profiles for optimisers: how often each range of a binary ran and each of its branches was
 * taken, summed over any number of inputs. The rules of <trbe/trbe.h> hold here too.
 */
#ifndef TRBE_PROFILE_H
#define TRBE_PROFILE_H

#include <trbe/trbe.h>

#ifdef __cplusplus
extern "C" {
#endif

struct trbe_profile;

enum trbe_profile_format {
	TRBE_PROFILE_LLVM,	   /* for llvm-profgen --unsymbolized-profile */
	TRBE_PROFILE_AUTOFDO,	   /* for create_llvm_prof and create_gcov, with --profiler=text */
	TRBE_PROFILE_BOLT,	   /* for perf2bolt --pa */
	TRBE_PROFILE_PERF,	   /* perf.data with branch stacks */
	TRBE_PROFILE_COUNTS,	   /* our own, which is also an input */
	TRBE_PROFILE_CALLGRIND,	   /* for KCachegrind; of all binaries, and only from trace */
	TRBE_PROFILE_PPROF,	   /* the same for pprof */
	TRBE_PROFILE_AUTOFDO_0_19, /* as TRBE_PROFILE_AUTOFDO, with that release's addresses */
	TRBE_PROFILE_PROPELLER,	   /* for generate_propeller_profiles, as FREQUENCIES_PROTO */
	TRBE_PROFILE_GCC,	   /* for gcc -fauto-profile, as it is */
	TRBE_PROFILE_CLANG,	   /* for clang -fprofile-sample-use, as it is */
	TRBE_PROFILE_LLVM_CS,	   /* as TRBE_PROFILE_LLVM, for each calling context */
};

/* Gives TRBE_PROFILE_COUNTS the calling contexts that TRBE_PROFILE_LLVM_CS needs. */
#define TRBE_PROFILE_CONTEXTS 1u

struct trbe_profile_opts {
	size_t size;
	const char *output; /* a path, or "-" for standard output */
	enum trbe_profile_format format;
	const char *binary; /* an ELF file; NULL for all that ran, if the format can hold them */
	const struct trbe_open_opts *open;     /* for the inputs, and for warnings; or NULL */
	const struct trbe_counts_opts *counts; /* or NULL */

	/*
	 * A command's words, ending with NULL; or NULL. It reads the profile from /dev/fd/3, and what
	 * it writes to /dev/fd/4 becomes the output.
	 */
	const char *const *converter;
	uint64_t flags; /* 0 or TRBE_PROFILE_CONTEXTS */
};

struct trbe_profile_summary {
	uint64_t binaries;
	uint64_t ranges;   /* distinct ones */
	uint64_t branches; /* distinct ones */
	uint64_t gaps;	   /* in the trace behind the counts */
	uint64_t scale; /* the output's counts are divided by this; 1 except in a large perf.data */
	bool sampled;	/* the counts come from branch stacks, and are not exact */
	bool kernel;	/* the binary is a vmlinux */
};

/*
 * Starts an empty profile, and checks the binary, the output and the converter. A binary that the
 * format cannot take, such as one without line tables, gives -ENOEXEC. What @opts points to must last
 * as long as the profile.
 */
struct trbe_profile *trbe_profile_new(const struct trbe_profile_opts *opts, struct trbe_error *err);

/*
 * Adds what trbe_open() takes, a perf.data with branch stacks, or a counts file. Exact and sampled
 * counts cannot be mixed. After an error here or in the next function, only free the profile.
 */
int trbe_profile_add_input(struct trbe_profile *profile, const char *path, struct trbe_error *err);

/* Adds all that @counts has counted so far. */
int trbe_profile_add_counts(struct trbe_profile *profile, struct trbe_counts *counts,
			    struct trbe_error *err);

/*
 * Writes the output, whole or not at all. An empty profile is an error: -ESTALE if another build
 * of the binary ran, and otherwise -ENODATA. The summary lasts as long as the profile.
 */
const struct trbe_profile_summary *trbe_profile_write(struct trbe_profile *profile,
						      struct trbe_error *err);

void trbe_profile_free(struct trbe_profile *profile);

#ifdef __cplusplus
}
#endif

#endif
