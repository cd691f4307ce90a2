/* SPDX-License-Identifier: GPL-2.0 */
/* The tools that take each format of profile further, and their command lines. */
#ifndef TRBE_CLI_OPTIMISERS_H
#define TRBE_CLI_OPTIMISERS_H

#include <trbe/profile.h>

/* Whether --convert can run the format's tool. */
bool has_converter(enum trbe_profile_format format);

/* Whether the output, converted or not, may go to a terminal. */
bool is_text_profile(enum trbe_profile_format format, bool converted);

/* For .converter in @opts, with @tool, or if that is "" the usual one. It lasts until the end. */
const char *const *converter_command(const struct trbe_profile_opts *opts, const char *tool);

/* The command that the output still needs, quoted for bash; or NULL. */
char *next_command(const struct trbe_profile_opts *opts, bool kernel);

/* If it needs none, the option that gives it to its optimiser; or NULL. */
char *optimiser_option(const struct trbe_profile_opts *opts);

#endif
