// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <trbe/record.h>

#include "cli.h"

static const char *const verdicts[] = {
	[TRBE_VERDICT_OK] = "ok",
	[TRBE_VERDICT_LIMITED] = "limited",
	[TRBE_VERDICT_BLOCKED] = "blocked",
};

static void print_finding(void *context G_GNUC_UNUSED, const struct trbe_finding *finding)
{
	printf("%-8s %-11s %s\n", verdicts[finding->verdict], finding->topic, finding->text);
	if (finding->remedy)
		printf("%20s Remedy: %s\n", "", finding->remedy);
}

static void add_finding(void *array, const struct trbe_finding *finding)
{
	json_array_append_new(array, json_pack("{ss ss ss ss?}", "topic", finding->topic, "verdict",
					       verdicts[finding->verdict], "text", finding->text,
					       "remedy", finding->remedy));
}

bool print_diagnosis(void)
{
	bool can_trace = trbe_diagnose(print_finding, NULL);

	printf("\nThis user %s trace on this machine.\n", can_trace ? "can" : "cannot");
	return can_trace;
}

json_t *diagnosis_json(bool *can_trace)
{
	json_t *findings = json_array();

	*can_trace = trbe_diagnose(add_finding, findings);
	return json_pack("{sb so}", "can_trace", *can_trace, "findings", findings);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, OPT_JSON },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct shared shared = cli_shared_defaults();
	bool can_trace;
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1)
		cli_shared_option(&shared, option, argv);
	if (optind < argc)
		return cli_usage("'%s' is not an option", argv[optind]);

	if (shared.json)
		print_json(diagnosis_json(&can_trace));
	else
		can_trace = print_diagnosis();
	return can_trace ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "can this machine trace, and if not, why",
	.help = "Usage: trbe doctor [--json]\n\n"
		"Checks the hardware, the drivers, and this user's permissions and limits, and gives\n"
		"a remedy for each obstacle. It exits with 1 if nothing can be traced.\n\n"
		"Options:\n"
		"      --json           print JSON\n"
		"  -h, --help           print this help\n\n"
		"Example:\n"
		"  sudo modprobe arm_trbe; trbe doctor\n",
	.run = run,
};
