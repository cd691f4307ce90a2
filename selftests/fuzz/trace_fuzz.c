// SPDX-License-Identifier: GPL-2.0
/* Trace packets, through both engines. The first byte chooses the trace unit. */
#include "selftests/fuzz/fuzz.h"

void fuzz_start(void)
{
	static const char *const seeds[] = {
		"start:1000 E svc:1010 on:1010 EE @1014 irq:1018 tid:11 on:1028 E time:1250",
		"start:1010 EE svc:1018 on:1020 E irq@1030 @1030 E @5000 N sync:5008 svc:5010",
		"start:1020 E @9000 EEN @1000 raw:0e8101 N raw:13 overflow a32 start:1000 E",
		"start:1010 EE info N context:1008 raw:b404 E @1000 raw:b409 raw:0c13 @5000 time:1350 E",
		"start:1000 N raw:2d01 EE @9000 raw:2f01 raw:14 info @1000 on:1010 EE raw:39 raw:0003",
		"raw:00000000000000000000008001090110 on:1010 E raw:13 E raw:0c05 @1000 N raw:11 svc:1010",
	};

	PROGRAM(fuzz_story, "/a", "main=0 leaf=8", NOP, BNE(2), NOP, SVC, BL(4), SVC, BLR, CBZ(-7),
		NOP, RET, ISB, WFE, ERET, TBZ(-3), B(-2), BR, NOP);
	PROGRAM(fuzz_story, "/b", "b=0", BNE(1), BL(-1), BR);
	for (u8 unit = 0; unit < 0x80; unit += unit < 3 ? 1 : 0x15) {
		for (size_t i = 0; i < G_N_ELEMENTS(seeds); i++) {
			g_autoptr(GByteArray) bytes =
				g_byte_array_append(g_byte_array_new(), &unit, 1);

			encode(&(struct encoder){ .bytes = bytes }, seeds[i]);
			fuzz_add_seed(bytes->data, bytes->len);
		}
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct story *story = fuzz_story;
	struct unit_config *config = &story->units[0].config;
	g_autoptr(GByteArray) trace = g_byte_array_new();

	if (!size)
		return 0;
	config->configr = CONFIGR_CID | (data[0] & 1 ? CONFIGR_RETURN_STACK : 0);
	config->devarch = data[0] & 2 ? 0 : 0x47705a13 | (data[0] & 4) << 14;
	config->idr1 = data[0] & 2 ? 0x4100f400 | (data[0] & 4) << 4 : 0x4100fff0;
	config->idr8 = (data[0] & 0x18) == 0x18 ? 8 : 0;
	config->idr0 = data[0] & 0x40 ? 0x0801cea1 : 0x28000aa1;
	g_byte_array_set_size(story->records, 0);
	story->heads[0] = 0;
	story->time = 1000;

	story_mmap(story, "/a", 0x1000);
	story_mmap(story, "/a", 0x5000);
	story_fork(story, 11, 11);
	story_mmap(story, "/b", 0x5000);
	story_mmap(story, "/absent", 0x9000);
	story_bytes(story,
		    PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW |
			    (data[0] & 0x20 ? PERF_AUX_FLAG_TRUNCATED : 0),
		    g_byte_array_append(trace, data + 1, size - 1));
	fuzz_decode(story_open(story, NULL));
	return 0;
}
