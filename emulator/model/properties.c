// SPDX-License-Identifier: GPL-2.0
/* The model's properties, which -global hwtrace.NAME=VALUE sets. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hw/qdev-properties.h"
#include "hwtrace.h"

#define TYPE_HWTRACE "hwtrace"

struct hwtrace_options hwtrace_options;
struct hwtrace_machine hwtrace_machine;

/* A device only so that it can have properties: it is never realized. */
struct holder {
	DeviceState parent;
	struct hwtrace_machine machine;
	struct hwtrace_options options;
};

static const Property properties[] = {
	DEFINE_PROP_STRING("dir", struct holder, machine.dir),
	DEFINE_PROP_STRING("log", struct holder, machine.log),
	DEFINE_PROP_STRING("stats", struct holder, machine.stats),
	DEFINE_PROP_STRING("align", struct holder, machine.align),
	DEFINE_PROP_STRING("midr", struct holder, machine.midr),
	DEFINE_PROP_STRING("ete", struct holder, machine.ete),
	DEFINE_PROP_STRING("maxspec", struct holder, machine.maxspec),
	DEFINE_PROP_STRING("commopt", struct holder, machine.commopt),
	DEFINE_PROP_STRING("trbe", struct holder, machine.trbe),
	DEFINE_PROP_STRING("trbe-ppi", struct holder, machine.trbe_ppi),
	DEFINE_PROP_STRING("brbe", struct holder, machine.brbe),
	DEFINE_PROP_BOOL("etr", struct holder, machine.etr, false),
	DEFINE_PROP_BOOL("idle-loss", struct holder, machine.idle_loss, false),
	DEFINE_PROP_BOOL("ete-node", struct holder, machine.ete_node, true),
	DEFINE_PROP_BOOL("trbe-node", struct holder, machine.trbe_node, true),
	DEFINE_PROP_STRING("strict", struct holder, options.strict),
	DEFINE_PROP_UINT32("irq-delay", struct holder, options.irq_delay, 16),
	DEFINE_PROP_UINT32("trigger-overshoot", struct holder, options.trigger_overshoot, 64),
	DEFINE_PROP_UINT32("timestamp-spacing", struct holder, options.timestamp_spacing, 0),
	DEFINE_PROP_UINT32("fault-every", struct holder, options.fault_every, 0),
	DEFINE_PROP_UINT32("abort-every", struct holder, options.abort_every, 0),
	DEFINE_PROP_UINT32("overflow-every", struct holder, options.overflow_every, 0),
	DEFINE_PROP_UINT32("spurious-every", struct holder, options.spurious_every, 0),
	DEFINE_PROP_UINT32("source-address", struct holder, options.source_address, 0),
	DEFINE_PROP_BOOL("awkward-sync", struct holder, options.awkward_sync, true),
	DEFINE_PROP_BOOL("idle-shallow", struct holder, options.idle_shallow, false),
	DEFINE_PROP_BOOL("follow", struct holder, options.follow, false),
	DEFINE_PROP_BOOL("follow-all", struct holder, options.follow_all, false),
	DEFINE_PROP_BOOL("brbe-isb", struct holder, options.brbe_isb, false),
	DEFINE_PROP_BOOL("brbe-force", struct holder, options.brbe_force, false),
};

/* Each new holder starts from the command line's values. */
static struct holder *at_boot, *overridden;

static bool apply(const struct holder *holder, Error **errp)
{
	const char *strict = holder->options.strict;

	hwtrace_options = holder->options;
	if (!strict || g_str_equal(strict, "fail") || g_str_equal(strict, "warn"))
		return true;
	error_setg(errp, "strict is '%s', not fail or warn", strict);
	return false;
}

void properties_load(void)
{
	at_boot = (struct holder *)object_new(TYPE_HWTRACE);
	hwtrace_machine = at_boot->machine;
	apply(at_boot, &error_fatal);
}

static bool is_option(const char *name)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(properties); i++)
		if (g_str_equal(name, properties[i].name))
			return properties[i].offset >= offsetof(struct holder, options);
	return false;
}

bool properties_override(const char *assignment, Error **errp)
{
	g_auto(GStrv) parts = g_strsplit(assignment, "=", 2);

	if (g_strv_length(parts) != 2 || !is_option(parts[0])) {
		error_setg(errp, "'%s' sets no property that a recording can change", assignment);
		return false;
	}
	if (!overridden)
		overridden = (struct holder *)object_new(TYPE_HWTRACE);
	return object_property_parse(OBJECT(overridden), parts[0], parts[1], errp) &&
	       apply(overridden, errp);
}

void properties_restore(void)
{
	apply(at_boot, &error_abort);
	g_clear_pointer(&overridden, object_unref);
}

/* A list is separated by colons, and repeats when there are more CPUs than items. */
char *properties_item(const char *list, unsigned int cpu)
{
	g_auto(GStrv) items = g_strsplit(list, ":", 0);

	return g_strdup(*items ? items[cpu % g_strv_length(items)] : "");
}

static void class_init(ObjectClass *class, void *unused)
{
	DEVICE_CLASS(class)->user_creatable = false;
	device_class_set_props(DEVICE_CLASS(class), properties);
}

static const TypeInfo types[] = { {
	.name = TYPE_HWTRACE,
	.parent = TYPE_DEVICE,
	.instance_size = sizeof(struct holder),
	.class_init = class_init,
} };

DEFINE_TYPES(types)
