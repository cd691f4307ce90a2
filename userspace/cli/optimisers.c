// SPDX-License-Identifier: GPL-2.0
#include "optimisers.h"

#include "cli.h"

/* Distributions add LLVM's version to the names of its tools. */
#define OLDEST_LLVM 14
#define NEWEST_LLVM 40

struct route {
	const char *tool;      /* or NULL, if the optimiser takes the profile as it is */
	const char *arguments; /* BINARY, PROFILE and RESULT stand for the files */
	const char *ending;    /* of the tool's result */
	const char *option;    /* gives the finished file to the optimiser */
	bool llvm, binary, binary_result;
};

#define CREATE_GCOV_ARGUMENTS \
	"--profiler=text --gcov_version=2 --binary=BINARY --profile=PROFILE --gcov=RESULT"

#define LLVM_ROUTE                                                                       \
	{ .tool = "llvm-profgen",                                                        \
	  .arguments = "--binary=BINARY --unsymbolized-profile=PROFILE --output=RESULT", \
	  .ending = ".prof",                                                             \
	  .option = "-fprofile-sample-use=",                                             \
	  .llvm = true,                                                                  \
	  .binary_result = true }

static const struct route routes[] = {
	[TRBE_PROFILE_LLVM] = LLVM_ROUTE,
	[TRBE_PROFILE_LLVM_CS] = LLVM_ROUTE,
	[TRBE_PROFILE_AUTOFDO] = { "create_gcov", CREATE_GCOV_ARGUMENTS, ".gcov" },
	/* Under a versioned name, perf2bolt takes itself for llvm-bolt. */
	[TRBE_PROFILE_BOLT] = {
		.tool = "perf2bolt",
		.arguments = "--aggregate-only --pa -p PROFILE -o RESULT BINARY",
		.ending = ".fdata",
		.option = "--data=",
		.llvm = true,
	},
	[TRBE_PROFILE_PERF] = {
		.tool = "llvm-profgen",
		.arguments = "--binary=BINARY --perfdata=PROFILE --output=RESULT",
		.ending = ".prof",
		.llvm = true,
		.binary = true,
	},
	[TRBE_PROFILE_COUNTS] = {
		.tool = "trbe",
		.arguments = "profile PROFILE --binary BINARY --format llvm -o RESULT",
		.ending = ".llvm",
		.binary = true,
	},
	[TRBE_PROFILE_CALLGRIND] = { "callgrind_annotate", "--inclusive=yes PROFILE", "" },
	[TRBE_PROFILE_PPROF] = { "go", "tool pprof -top PROFILE", "", .binary = true },
	[TRBE_PROFILE_AUTOFDO_0_19] = { "create_gcov", CREATE_GCOV_ARGUMENTS, ".gcov" },
	[TRBE_PROFILE_PROPELLER] = {
		.tool = "generate_propeller_profiles",
		.arguments = "--profile_type=FREQUENCIES_PROTO --binary=BINARY --profile=PROFILE "
			     "--cc_profile=RESULT.clusters --ld_profile=RESULT.symbols",
		.ending = "",
		.binary = true,
	},
	[TRBE_PROFILE_GCC] = { .option = "-fauto-profile=", .binary = true },
	[TRBE_PROFILE_CLANG] = { .option = "-fprofile-sample-use=" },
};

bool has_converter(enum trbe_profile_format format)
{
	return routes[format].tool && routes[format].option;
}

bool is_text_profile(enum trbe_profile_format format, bool converted)
{
	return !(converted ? routes[format].binary_result : routes[format].binary);
}

/* A word that the shell reads as the path, and that no tool takes for an option. */
static char *quote_path(const char *path, const char *suffix)
{
	g_autofree char *name = g_strconcat(*path == '-' ? "./" : "", path, suffix, NULL);
	g_autofree char *printable = trbe_printable(name);
	GString *word;

	if (!name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-./:@_")])
		return g_steal_pointer(&name);
	if (g_str_equal(name, printable))
		return g_shell_quote(name);

	word = g_string_new("$'");
	for (const char *c = name; *c; c++)
		if (g_ascii_isprint(*c) && !strchr("'\\", *c))
			g_string_append_c(word, *c);
		else
			g_string_append_printf(word, "\\%03o", (unsigned char)*c);
	return g_string_free(g_string_append_c(word, '\''), FALSE);
}

static bool is_installed(const char *name)
{
	g_autofree char *path = g_find_program_in_path(name);

	return path;
}

static char *llvm_tool(const char *name)
{
	for (int version = is_installed(name) ? 0 : NEWEST_LLVM; version >= OLDEST_LLVM;
	     version--) {
		g_autofree char *versioned = g_strdup_printf("%s-%d", name, version);

		if (is_installed(versioned))
			return g_steal_pointer(&versioned);
	}
	return g_strdup(name);
}

/* @files has what to put for BINARY, PROFILE and RESULT. Returns a list that ends with NULL. */
static char **words_of(const struct route *route, const char *tool, const char *const *files)
{
	static const char *const names[] = { "BINARY", "PROFILE", "RESULT" };
	g_autofree char *line = g_strconcat("TOOL ", route->arguments, NULL);
	char **words = g_strsplit(line, " ", -1);

	g_free(words[0]);
	words[0] = *tool       ? g_strdup(tool) :
		   route->llvm ? llvm_tool(route->tool) :
				 g_strdup(route->tool);
	for (char **word = words + 1; *word; word++) {
		for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
			g_auto(GStrv) around = g_strsplit(*word, names[i], 2);

			if (!around[1])
				continue;
			g_free(*word);
			*word = g_strjoinv(files[i], around);
			break;
		}
	}
	return words;
}

const char *const *converter_command(const struct trbe_profile_opts *opts, const char *tool)
{
	g_autofree char *binary = g_strconcat(*opts->binary == '-' ? "./" : "", opts->binary, NULL);
	static char **words;

	words = words_of(&routes[opts->format], tool,
			 (const char *[]){ binary, "/dev/fd/3", "/dev/fd/4" });
	return (const char *const *)words;
}

static const char *output_name(const struct trbe_profile_opts *opts)
{
	return g_str_equal(opts->output, "-") ? "FILE" : opts->output;
}

/* Its result goes beside the profile, and is named after it. */
char *next_command(const struct trbe_profile_opts *opts, bool kernel)
{
	const struct route *route = &routes[opts->format];
	g_autofree char *binary = quote_path(opts->binary ?: "BINARY", "");
	g_autofree char *profile = quote_path(output_name(opts), "");
	g_autofree char *result = quote_path(output_name(opts), route->ending);
	g_autofree char *command = NULL;
	g_auto(GStrv) words = NULL;

	if (!route->tool || opts->converter)
		return NULL;
	words = words_of(route, "", (const char *[]){ binary, profile, result });
	command = g_strjoinv(" ", words);
	return g_strconcat(command, kernel && opts->format == TRBE_PROFILE_PERF ? " --kernel" : "",
			   NULL);
}

char *optimiser_option(const struct trbe_profile_opts *opts)
{
	const struct route *route = &routes[opts->format];
	g_autofree char *profile = quote_path(output_name(opts), "");

	if (!route->option || (route->tool && !opts->converter))
		return NULL;
	return g_strconcat(route->option, profile, NULL);
}
