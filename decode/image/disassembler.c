// SPDX-License-Identifier: GPL-2.0
/*
 * Capstone is small, but before release 5 it knows neither SVE nor pointer authentication, and it
 * trails each year's extensions. LLVM knows them all, and is too large to load at every start.
 */
#include <capstone.h>
#include <dlfcn.h>
#include <stdio.h>
#include <trbe/annotate.h>

#include "decode/base/util.h"

#define NR_ISAS (TRBE_ISA_T32 + 1)

/* Release 15 was the first to take "+all" for every extension. */
#define OLDEST_LLVM 15
#define NEWEST_LLVM 40

/* From llvm-c/Disassembler.h, which has not changed in any release. */
struct llvm {
	void *(*create)(const char *triple, const char *cpu, const char *features, void *context,
			int tag, void *operand_callback, void *symbol_callback);
	size_t (*disassemble)(void *disassembler, const u8 *bytes, u64 size, u64 address,
			      char *text, size_t text_size);
	void (*dispose)(void *disassembler);
};

struct trbe_disassembler {
	csh handles[NR_ISAS]; /* 0 if Capstone was built without that architecture */
	void *llvm;	      /* or NULL */
	struct trbe_disassembly last;
};

static void *open_llvm(void)
{
	void *library = NULL;

	for (int release = NEWEST_LLVM; !library && release >= OLDEST_LLVM; release--) {
		g_autofree char *name = release < 18 ? g_strdup_printf("libLLVM-%d.so.1", release) :
						       g_strdup_printf("libLLVM.so.%d.1", release);

		library = dlopen(name, RTLD_LAZY);
	}
	return library;
}

static bool start_target(void *library, const char *part)
{
	g_autofree char *name = g_strconcat("LLVMInitializeAArch64", part, NULL);
	void (*initialize)(void) = dlsym(library, name);

	if (initialize)
		initialize();
	return initialize;
}

/* Its functions are NULL if it is not installed. It is never closed, since it leaves handlers behind. */
static const struct llvm *load_llvm(void)
{
	static struct llvm llvm;
	static gsize loaded;

	if (g_once_init_enter(&loaded)) {
		void *library = open_llvm();

		if (library && start_target(library, "TargetInfo") &&
		    start_target(library, "TargetMC") && start_target(library, "Disassembler"))
			llvm = (struct llvm){ dlsym(library, "LLVMCreateDisasmCPUFeatures"),
					      dlsym(library, "LLVMDisasmInstruction"),
					      dlsym(library, "LLVMDisasmDispose") };
		g_once_init_leave(&loaded, 1);
	}
	return &llvm;
}

struct trbe_disassembler *trbe_disassembler_new(void)
{
	struct trbe_disassembler *disassembler = g_new0(struct trbe_disassembler, 1);

	cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &disassembler->handles[TRBE_ISA_A64]);
	cs_open(CS_ARCH_ARM, CS_MODE_ARM | CS_MODE_V8, &disassembler->handles[TRBE_ISA_A32]);
	cs_open(CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_V8, &disassembler->handles[TRBE_ISA_T32]);
	return disassembler;
}

void trbe_disassembler_free(struct trbe_disassembler *disassembler)
{
	if (!disassembler)
		return;
	for (int i = 0; i < NR_ISAS; i++)
		cs_close(&disassembler->handles[i]);
	if (disassembler->llvm)
		load_llvm()->dispose(disassembler->llvm);
	g_free(disassembler);
}

/* A T32 instruction whose first halfword is 0xe800 or more has two. */
static void read_opcode(struct trbe_disassembly *result, const u8 *code, enum trbe_isa isa)
{
	unsigned int first = code[0] | code[1] << 8, second = code[2] | code[3] << 8;

	result->size = isa == TRBE_ISA_T32 && first < 0xe800 ? 2 : 4;
	if (result->size == 2)
		snprintf(result->opcode, sizeof(result->opcode), "%04x", first);
	else
		snprintf(result->opcode, sizeof(result->opcode), "%04x%04x",
			 isa == TRBE_ISA_T32 ? first : second,
			 isa == TRBE_ISA_T32 ? second : first);
}

/* Returns whether it gave the instruction a name. Newer ones that old cores ignore are "hint" to it. */
static bool ask_capstone(struct trbe_disassembly *result, csh handle, const u8 *code, u64 address)
{
	cs_insn *insn = handle ? cs_malloc(handle) : NULL;
	size_t size = result->size;
	/* Unlike cs_disasm(), this carries a T32 IT block from one instruction to the next. */
	bool known = insn && cs_disasm_iter(handle, &code, &size, &address, insn);

	if (known)
		snprintf(result->text, sizeof(result->text), "%s%s%s", insn->mnemonic,
			 *insn->op_str ? " " : "", insn->op_str);
	if (insn)
		cs_free(insn, 1);
	return known && !g_str_has_prefix(result->text, "hint ");
}

static void ask_llvm(struct trbe_disassembler *disassembler, const u8 *code, u64 address)
{
	struct trbe_disassembly *result = &disassembler->last;
	const struct llvm *llvm = load_llvm();
	char text[sizeof(result->text)];

	if (!disassembler->llvm && llvm->create)
		disassembler->llvm = llvm->create("aarch64", "", "+all", NULL, 0, NULL, NULL);
	if (disassembler->llvm &&
	    llvm->disassemble(disassembler->llvm, code, result->size, address, text, sizeof(text)))
		g_strlcpy(result->text, g_strstrip(g_strdelimit(text, "\t\n", ' ')),
			  sizeof(result->text));
}

const struct trbe_disassembly *trbe_disassemble(struct trbe_disassembler *disassembler,
						enum trbe_isa isa, const uint8_t *code, size_t size,
						uint64_t address)
{
	struct trbe_disassembly *result = &disassembler->last;
	u8 bytes[4] = { 0 };

	if (code)
		memcpy(bytes, code, MIN(size, sizeof(bytes)));
	read_opcode(result, bytes, isa);
	snprintf(result->text, sizeof(result->text), ".inst 0x%s", result->opcode);
	if (!ask_capstone(result, disassembler->handles[isa], bytes, address) &&
	    isa == TRBE_ISA_A64)
		ask_llvm(disassembler, bytes, address);
	return result;
}
