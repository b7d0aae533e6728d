// SPDX-License-Identifier: GPL-2.0
/* Instrument translated code. retired.h describes the scheme. */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "exec/translator.h"
#include "tcg/tcg-op.h"
#include "exec/helper-proto.h"
#include "exec/helper-gen.h"

#include "rig.h"

/* The block that this thread is translating. */
static __thread struct {
	enum rig_ring ring;
	bool models;
	bool precise;
	bool partial_stored;
	uint64_t unreported; /* by the instructions before this one */
	struct TCGOp *set_length[2];
} block;

static __thread struct {
	target_ulong pc;
	uint64_t retires;
	uint64_t unreported_at_start;
	bool rep_string;
	bool locked;
	enum rig_tally arithmetic; /* its RIG_FP_* tally, or 0 */
	bool jumps; /* the exit being generated goes somewhere other than the next instruction */
	struct TCGOp *store_partial;
} insn;

static int retired_offset(void)
{
	return offsetof(CPUX86State, rig_retired) + block.ring * sizeof(uint64_t);
}

static void gen_store_partial(uint64_t retired)
{
	tcg_gen_st_i64(tcg_constant_i64(retired), cpu_env,
		       offsetof(CPUX86State, rig_partial) + block.ring * sizeof(uint64_t));
}

static void gen_report(uint64_t retired)
{
	TCGv_i64 word = tcg_temp_new_i64();

	tcg_gen_ld_i64(word, cpu_env, retired_offset());
	tcg_gen_addi_i64(word, word, retired);
	tcg_gen_st_i64(word, cpu_env, retired_offset());
	tcg_temp_free_i64(word);
	if (block.partial_stored || insn.store_partial)
		gen_store_partial(0);
}

static void gen_block_start(void)
{
	TCGv_i64 length = tcg_temp_new_i64(), word = tcg_temp_new_i64();
	TCGLabel *go_on = gen_new_label();

	/* rig_gen_block_end() replaces the constant. */
	tcg_gen_mov_i64(length, tcg_constant_i64(0));
	block.set_length[0] = tcg_last_op();
	tcg_gen_ld_i64(word, cpu_env, retired_offset());
	tcg_gen_add_i64(word, word, length);
	tcg_gen_andi_i64(word, word, RETIRED_TOP_BITS);
	tcg_gen_brcondi_i64(TCG_COND_EQ, word, 0, go_on);

	tcg_gen_mov_i64(length, tcg_constant_i64(0));
	block.set_length[1] = tcg_last_op();
	gen_helper_rig_attend(cpu_env, length);
	gen_set_label(go_on);
	tcg_temp_free_i64(word);
	tcg_temp_free_i64(length);
}

void rig_gen_block_end(const DisasContextBase *db)
{
	for (size_t i = 0; i < ARRAY_SIZE(block.set_length); i++)
		tcg_set_insn_param(block.set_length[i], 1,
				   tcgv_i64_arg(tcg_constant_i64(db->num_insns)));
}

void rig_gen_insn_start(const DisasContextBase *db)
{
	if (db->num_insns == 1) {
		block = (typeof(block)){
			.ring = rig_ring_of(db->tb->flags),
			.models = db->tb->flags & HF_RIG_MODELS,
			.precise = db->tb->flags & HF_RIG_PRECISE,
		};
		gen_block_start();
	} else {
		block.unreported += insn.retires;
	}

	insn = (typeof(insn)){
		.pc = db->pc_next,
		.retires = RETIRED(RIG_INSTRUCTIONS),
		.unreported_at_start = block.unreported,
	};
	if (block.unreported) {
		gen_store_partial(block.unreported);
		insn.store_partial = tcg_last_op();
	}
	if (block.precise)
		gen_helper_rig_step(cpu_env, tcg_constant_tl(insn.pc));
}

/* Most instructions make neither a memory access nor a call, and so cannot leave the block. */
static void drop_needless_partial(void)
{
	TCGOp *op = insn.store_partial;

	if (!op)
		return;
	while (op && !(tcg_op_defs[op->opc].flags & TCG_OPF_CALL_CLOBBER))
		op = QTAILQ_NEXT(op, link);
	if (op)
		block.partial_stored = true;
	else
		tcg_op_remove(tcg_ctx, insn.store_partial);
	insn.store_partial = NULL;
}

void rig_gen_insn_end(void)
{
	drop_needless_partial();
	if (block.models && insn.arithmetic)
		gen_helper_rig_count(cpu_env, tcg_constant_i32(insn.arithmetic));
}

/* The instruction crosses a page, and QEMU has dropped its code to start a new block with it. */
void rig_gen_insn_abandon(void)
{
	block.unreported = insn.unreported_at_start;
	insn = (typeof(insn)){};
}

/* For an instruction that looks at the tallies and the clock. Under -icount it must come last. */
static void gen_settle(DisasContextBase *db)
{
	gen_report(block.unreported);
	block.unreported = 0;
	tcg_gen_st_i32(tcg_constant_i32(1), cpu_env,
		       offsetof(ArchCPU, parent_obj.can_do_io) - offsetof(ArchCPU, env));
	db->is_jmp = DISAS_TOO_MANY;
}

/* For an instruction that completes in a helper which never returns. */
static void gen_retire_early(void)
{
	gen_report(block.unreported + insn.retires);
	block.unreported = 0;
	insn.retires = 0;
}

static bool illegal_in_enclave(int opcode)
{
	switch (opcode) {
	case 0xcc ... 0xcd: /* INT, IRET */
	case 0xcf:
	case 0x105: /* SYSCALL, RDTSC, RDPMC, SYSENTER, CPUID */
	case 0x131:
	case 0x133 ... 0x134:
	case 0x1a2:
		return true;
	default:
		return false;
	}
}

void rig_gen_opcode(DisasContextBase *db, int opcode, bool rep, bool lock)
{
	/* XCHG with memory needs no prefix. */
	insn.locked = lock || opcode == 0x86 || opcode == 0x87;
	if ((db->tb->flags & HF_RIG_ENCLAVE) && illegal_in_enclave(opcode))
		gen_helper_rig_illegal(cpu_env);

	switch (opcode) {
	case 0x70 ... 0x7f: /* Jcc */
	case 0x180 ... 0x18f:
	case 0xe0 ... 0xe3: /* LOOP, JCXZ */
		insn.retires |= RETIRED(RIG_BRANCHES) | RETIRED(RIG_CONDITIONAL_BRANCHES);
		break;
	case 0x9a: /* CALL, JMP */
	case 0xe8 ... 0xeb:
	case 0xc2 ... 0xc3: /* RET, IRET */
	case 0xca ... 0xcb:
	case 0xcf:
	case 0x105: /* SYSCALL, SYSRET, SYSENTER, SYSEXIT */
	case 0x107:
	case 0x134 ... 0x135:
		insn.retires |= RETIRED(RIG_BRANCHES);
		break;
	case 0xcc ... 0xcd: /* INT */
		insn.retires |= RETIRED(RIG_BRANCHES);
		gen_retire_early();
		break;
	case 0x90: /* PAUSE */
		if (rep)
			gen_retire_early();
		break;
	case 0xf4: /* HLT */
		if (block.ring == RING_KERNEL)
			gen_retire_early();
		break;
	case 0x6c ... 0x6f: /* INS, OUTS, MOVS, CMPS, STOS, LODS, SCAS */
	case 0xa4 ... 0xa7:
	case 0xaa ... 0xaf:
		insn.rep_string = rep;
		break;
	case 0x130: /* WRMSR, RDMSR, RDPMC, CPUID */
	case 0x132 ... 0x133:
	case 0x1a2:
		gen_settle(db);
		break;
	}
}

void rig_gen_sse(int opcode, bool data, bool repz, bool repnz)
{
	switch (opcode) {
	case 0x151 ... 0x153: /* SQRT, RSQRT, RCP */
	case 0x158 ... 0x159: /* ADD, MUL */
	case 0x15c ... 0x15f: /* SUB, MIN, DIV, MAX */
		insn.arithmetic = repnz ? RIG_FP_SCALAR_DOUBLE :
				  repz	? RIG_FP_SCALAR_SINGLE :
				  data	? RIG_FP_PACKED_DOUBLE :
					  RIG_FP_PACKED_SINGLE;
	}
}

void rig_gen_sgx(DisasContextBase *db, bool user)
{
	gen_settle(db);
	if (user)
		gen_helper_rig_enclu(cpu_env);
	else
		gen_helper_rig_encls(cpu_env);
}

/* Opcode 0xff, of whose operations 2 to 5 are indirect calls and jumps. */
void rig_gen_group5(int operation)
{
	if (operation >= 2 && operation <= 5)
		insn.retires |= RETIRED(RIG_BRANCHES);
}

void rig_gen_load(TCGv address)
{
	insn.retires |= RETIRED(RIG_LOADS);
	if (block.models)
		gen_helper_rig_load(cpu_env, address);
}

void rig_gen_store(TCGv address)
{
	insn.retires |= RETIRED(RIG_STORES);
	if (block.models)
		gen_helper_rig_store(cpu_env, address);
	if (block.models && insn.locked)
		gen_helper_rig_count(cpu_env, tcg_constant_i32(RIG_LOCKED));
	insn.locked = false;
	if (block.ring == RING_KERNEL && rig_watch_covers(insn.pc))
		gen_helper_rig_watched_store(cpu_env, address);
}

void rig_gen_atomic(TCGv address)
{
	rig_gen_load(address);
	rig_gen_store(address);
}

void rig_gen_jump(int displacement)
{
	insn.jumps = displacement != 0;
}

void rig_gen_exit(void)
{
	uint64_t retires = insn.retires;

	/* QEMU repeats a string instruction by jumping back to it. */
	if (insn.rep_string && insn.jumps)
		retires -= RETIRED(RIG_INSTRUCTIONS);
	if (block.models && (retires & RETIRED(RIG_CONDITIONAL_BRANCHES)))
		gen_helper_rig_branch(cpu_env, tcg_constant_tl(insn.pc),
				      tcg_constant_i32(insn.jumps));
	if (block.precise && (retires & RETIRED(RIG_BRANCHES)))
		gen_helper_rig_retires(cpu_env, tcg_constant_i64(retires));
	gen_report(block.unreported + retires);
}
