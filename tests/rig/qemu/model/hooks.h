/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that hooks.patch calls. */
#ifndef RIG_HOOKS_H
#define RIG_HOOKS_H

#include "tcg/tcg.h"

struct DisasContextBase;

bool rig_realize(CPUState *cs, Error **errp);
void rig_block_aborted(CPUState *cs);
void rig_interrupt(CPUArchState *env, int vector, bool software, bool external);

/* After VMRUN, a VM exit or a write to EFER. */
void rig_svm_changed(CPUArchState *env);

/* Before software's value replaces LVTPC. */
void rig_lvtpc_write(CPUState *cs, uint32_t value);

/* The APIC's register of that index, if it is one of AMD's extended LVT entries; or NULL. */
uint32_t *rig_extended_lvt(CPUState *cs, unsigned int index);

/* On a TLB miss that the page tables allow. Returns the exception to raise with *error, or 0. */
int rig_epc_check(CPUArchState *env, vaddr address, MMUAccessType access, int mmu_idx,
		  hwaddr *physical, int *protection, int *error);
/* The patch adds this one to QEMU: the page tables' answer alone. */
hwaddr x86_translate_or_fault(CPUArchState *env, vaddr address, MMUAccessType access, uintptr_t ra);

/* Amends QEMU's own answer. */
void rig_cpuid(CPUArchState *env, uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx);

/* These may raise #GP at host address ra. False means that the MSR is not the PMU's. */
void rig_rdpmc(CPUArchState *env, uintptr_t ra);
bool rig_rdmsr(CPUArchState *env, uintptr_t ra);
bool rig_wrmsr(CPUArchState *env, uint64_t value, uintptr_t ra);

/* From the translator, in roughly this order. */
void rig_gen_insn_start(const struct DisasContextBase *db);
void rig_gen_opcode(struct DisasContextBase *db, int opcode, bool rep, bool lock);
void rig_gen_sse(int opcode, bool data, bool repz, bool repnz);
void rig_gen_sgx(struct DisasContextBase *db, bool user);
void rig_gen_group5(int operation);
void rig_gen_load(TCGv address);
void rig_gen_store(TCGv address);
void rig_gen_atomic(TCGv address);
void rig_gen_jump(int displacement);
void rig_gen_exit(void);
void rig_gen_insn_abandon(void);
void rig_gen_insn_end(void);
void rig_gen_block_end(const struct DisasContextBase *db);

#endif
