// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <trbe/import.h>

#include "cli.h"

enum {
	OPT_IMAGE = OPT_OWN,
	OPT_TRACE_ID,
	OPT_FROM,
	OPT_ETE,
	OPT_REGISTER,
};

static bool parse_number(const char *text, unsigned int base, guint64 *number)
{
	bool hex = !g_ascii_strncasecmp(text, "0x", 2);

	return g_ascii_string_to_unsigned(text + 2 * hex, hex ? 16 : base, 0, UINT64_MAX - 1,
					  number, NULL);
}

/* An address is hexadecimal, as /proc/PID/maps has it. A file's name may have an @ of its own. */
static void add_image(GArray *images, char *text)
{
	struct trbe_import_image image = { text, TRBE_NO_ADDRESS };
	char *at = g_file_test(text, G_FILE_TEST_EXISTS) ? NULL : strrchr(text, '@');
	guint64 address;

	if (at && !parse_number(at + 1, 16, &address))
		exit(cli_usage(
			"--image takes FILE@ADDRESS, with the address in hexadecimal; not '%s'",
			text));
	if (at) {
		*at = '\0';
		image.address = address;
	}
	g_array_append_val(images, image);
}

static void add_trace_ids(GArray *ids, const char *text)
{
	g_auto(GStrv) items = g_strsplit(*text ? text : ",", ",", 0);

	for (char **item = items; *item; item++) {
		guint64 number;
		int id;

		if (!parse_number(g_strstrip(*item), 10, &number) || number > INT32_MAX)
			exit(cli_usage("--trace-id takes a number such as 16 or 0x10, not '%s'",
				       *item));
		id = (int)number;
		g_array_append_val(ids, id);
	}
}

/* The folder stays even if nothing in it decodes, since its INI files are there to be corrected. */
static int summarize(const struct shared *shared, const char *folder)
{
	struct trbe_counts *counts = cli_count(shared, folder, 0);
	g_autofree char *name = trbe_printable(folder);
	const struct trbe_totals *totals;
	int status;

	if (!counts)
		return EXIT_FAILURE;
	totals = trbe_counts_totals(counts);
	if (shared->json)
		print_json(json_pack("{so so so}", "folder", json_name(folder), "instructions",
				     json_count(totals->instructions), "gaps",
				     json_count(totals->gaps)));
	else
		printf("%s: %s instructions and %s gap%s; 'trbe report' tells more\n", name,
		       grouped(totals->instructions), grouped(totals->gaps), plural(totals->gaps));
	status = check_decoded(folder, counts);
	if (status)
		cli_fail("check the images' addresses, and give --trace-id if the dump is framed");
	trbe_counts_free(counts);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "image", required_argument, NULL, OPT_IMAGE },
		{ "trace-id", required_argument, NULL, OPT_TRACE_ID },
		{ "from", required_argument, NULL, OPT_FROM },
		{ "ete", no_argument, NULL, OPT_ETE },
		{ "register", required_argument, NULL, OPT_REGISTER },
		{ "output", required_argument, NULL, 'o' },
		SHARED_OPTIONS,
		{ 0 },
	};
	static const char *const sources[] = { "memory", "tpiu", "dstream", NULL };
	static const int adding_up[] = { OPT_IMAGE, OPT_TRACE_ID, OPT_REGISTER, 0 };
	g_autoptr(GArray) images = g_array_new(FALSE, FALSE, sizeof(struct trbe_import_image));
	g_autoptr(GArray) registers = g_array_new(TRUE, FALSE, sizeof(char *));
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int));
	struct trbe_import_opts opts = { .size = sizeof(opts) };
	struct shared shared = cli_shared_defaults();
	const char *folder = "";
	struct trbe_error err;
	int option;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS "o:", options, adding_up)) !=
	       -1) {
		if (option == OPT_IMAGE)
			add_image(images, optarg);
		else if (option == OPT_TRACE_ID)
			add_trace_ids(ids, optarg);
		else if (option == OPT_FROM)
			opts.source = cli_choice("--from", optarg, sources);
		else if (option == OPT_ETE)
			opts.ete = true;
		else if (option == OPT_REGISTER)
			g_array_append_val(registers, optarg);
		else if (option == 'o')
			folder = optarg;
		else
			cli_shared_option(&shared, option, argv);
	}
	if (argc - optind != 1)
		return cli_usage("name one dump, and give each file that ran its own --image");
	if (!*folder || g_str_equal(folder, "-"))
		return cli_usage("-o must give the folder to write");
	opts.images = (void *)images->data;
	opts.nr_images = images->len;
	opts.trace_ids = (struct trbe_ids){ (int *)ids->data, ids->len };
	opts.registers = (void *)registers->data;
	if (trbe_import(argv[optind], folder, &opts, &err))
		return cli_error(&err);
	return summarize(&shared, folder);
}

const struct command import_command = {
	.name = "import",
	.summary = "make a capture of a bare dump and its ELF files",
	.help = "Usage: trbe import [OPTIONS] DUMP --image ELF@ADDRESS... -o DIR\n\n"
		"Copies a dump of a trace buffer, and the files that ran, to a folder that every other\n"
		"command reads. The folder is an Arm snapshot.\n\n"
		"Options:\n"
		"      --image FILE@ADDRESS  an ELF file or raw code, and where its first byte was, in\n"
		"                       hexadecimal; an ELF file that ran as linked needs no address\n"
		"      --trace-id LIST  the dump is framed, and these are its CPUs' trace IDs\n"
		"      --from SOURCE    memory (the default), tpiu for a trace port, or dstream\n"
		"      --ete            framed trace is from an ETE, and not from an ETMv4\n"
		"      --register NAME=VALUE  one of the unit's, such as TRCCONFIGR=0x1001 for the\n"
		"                       return stack; may be repeated\n"
		"  -o, --output DIR     the folder to write; it must be new or empty\n" SHARED_HELP
		"\nExample:\n"
		"  trbe import etr.bin --trace-id 0x10 --image firmware.elf -o capture\n",
	.run = run,
};
