/* SPDX-License-Identifier: GPL-2.0 */
/* The subcommands, in the order of the help. Each defines a struct command NAME_command. */
COMMAND(record)
COMMAND(report)
COMMAND(decode)
COMMAND(correlate)
COMMAND(timeline)
COMMAND(pack)
COMMAND(import)
COMMAND(profile)
COMMAND(doctor)
COMMAND(selftest)
