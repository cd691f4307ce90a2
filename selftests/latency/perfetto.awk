# SPDX-License-Identifier: GPL-2.0
# Reads what protoc makes of a timeline, by Perfetto's rules for sequences, and prints each event as
# PHASE PID TID NANOSECONDS CATEGORY NAME INSTRUCTIONS. It fails at whatever breaks those rules.

function fail(why) {
	print "line " NR ": " why >"/dev/stderr"
	exit 1
}

function end_packet(sequence, key, track, phase) {
	sequence = f["trusted_packet_sequence_id"]
	if (!sequence)
		fail("a packet has no sequence")
	if (f["sequence_flags"] == 1) {
		own = f["timestamp_clock_id"]
		if (own < 64 || !incremental[own] || clocks[own] != clocks[6])
			fail("the sequence's clock is not tied to the trace's")
		now[sequence] = clocks[own]
		default_track[sequence] = f["track_uuid"]
	} else if (f["sequence_flags"] != 2 || !(sequence in now)) {
		fail("a packet does not ask for its sequence's state, or that has none")
	}
	for (key in fresh)
		interned[sequence, key] = fresh[key]
	if ("uuid" in f) {
		if (f["uuid"] in tracks)
			fail("two tracks have one ID")
		tracks[f["uuid"]] = "tid" in f ? f["pid"] "\t" f["tid"] : ""
	}
	if (!("type" in f))
		return

	now[sequence] += f["timestamp"]
	track = tracks[default_track[sequence]]
	phase = f["type"] == "TYPE_SLICE_BEGIN" ? "B" : f["type"] == "TYPE_SLICE_END" ? "E" : "i"
	name = interned[sequence, "event_names", f["name_iid"]]
	if (track == "" || (phase == "E") != (name == ""))
		fail("an event has no thread, or the wrong name")
	category = phase == "E" ? "" : "call"
	if ("category_iids" in f)
		category = interned[sequence, "event_categories", f["category_iids"]]
	instructions = ""
	for (key in arguments)
		if (interned[sequence, "debug_annotation_names", key] == "instructions")
			instructions = arguments[key]
	printf "%s\t%s\t%.0f\t%s\t%s\t%s\n", phase, track, now[sequence], category, name, instructions
}

$1 ~ /^[0-9]/ { fail("field " $1 " is not in the schema") }

$2 == "{" {
	within[++depth] = $1
	next
}

$1 == "}" {
	message = within[depth--]
	if (message == "clocks") {
		clocks[f["clock_id"]] = f["timestamp"]
		incremental[f["clock_id"]] = f["is_incremental"] == "true"
	} else if (message == "debug_annotations") {
		arguments[f["name_iid"]] = f["uint_value"]
		delete f["name_iid"]
	} else if (within[depth] == "interned_data") {
		fresh[message, f["iid"]] = f["name"]
	} else if (!depth) {
		end_packet()
		split("", f)
		split("", fresh)
		split("", arguments)
	}
	next
}

{
	value = substr($0, index($0, ": ") + 2)
	gsub(/^"|"$/, "", value)
	f[substr($1, 1, length($1) - 1)] = value
}
