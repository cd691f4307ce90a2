/* SPDX-License-Identifier: GPL-2.0 */
/* All that QEMU knows of the model. hooks.patch adds the calls. */
#ifndef HWTRACE_HOOKS_H
#define HWTRACE_HOOKS_H

#include "target/arm/cpu-qom.h"

struct DisasContext;
struct TCGv_i64_d;

void hwtrace_realize(ARMCPU *cpu);
void hwtrace_reset(ARMCPU *cpu);
void hwtrace_suspend(ARMCPU *cpu, uint64_t power_state);

uint64_t hwtrace_tb_flags(ARMCPU *cpu);
bool hwtrace_disas(struct DisasContext *s, struct TCGv_i64_d *pc,
		   bool (*disas)(struct DisasContext *s, uint32_t insn));
void hwtrace_gen_goto_tb(struct DisasContext *s, int exit, int64_t offset);

void hwtrace_add_to_board(DeviceState *gic, int first_ppi, void *fdt);
void hwtrace_add_to_acpi_cpu(Aml *cpu, int index);
int hwtrace_acpi_interrupt(int index);

#endif
