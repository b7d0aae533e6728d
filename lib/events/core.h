/* SPDX-License-Identifier: MIT */
/* Kinds of core: what they are called, and whose events and rules they follow. */
#ifndef RAWPMC_EVENTS_CORE_H
#define RAWPMC_EVENTS_CORE_H

#include "events/pack.h"

/* One bit for each microarchitecture, so that a row of a table can name several. */
enum uarch {
	P6 = BIT64(0),
	PENTIUM_M = BIT64(1),
	CORE_DUO = BIT64(2),
	CORE2 = BIT64(3),
	NEHALEM = BIT64(4),
	WESTMERE = BIT64(5),
	SANDY_BRIDGE = BIT64(6),
	IVY_BRIDGE = BIT64(7),
	HASWELL = BIT64(8),
	BROADWELL = BIT64(9),
	SKYLAKE = BIT64(10),
	ICE_LAKE = BIT64(11),
	GOLDEN_COVE = BIT64(12),
	REDWOOD_COVE = BIT64(13),
	LION_COVE = BIT64(14),
	COUGAR_COVE = BIT64(15),
	PANTHER_COVE = BIT64(16), /* and Coyote Cove */
	BONNELL = BIT64(17),
	SILVERMONT = BIT64(18),
	KNIGHTS = BIT64(19), /* Xeon Phi */
	GOLDMONT = BIT64(20),
	GOLDMONT_PLUS = BIT64(21),
	TREMONT = BIT64(22),
	GRACEMONT = BIT64(23),
	CRESTMONT = BIT64(24),
	SKYMONT = BIT64(25),
	DARKMONT = BIT64(26),
	ARCTIC_WOLF = BIT64(27),
	OTHER_INTEL = BIT64(28),
	K7 = BIT64(29), /* and the K8 */
	K10 = BIT64(30), /* and the small cores of families 12h to 16h */
	BULLDOZER = BIT64(31),
	ZEN1 = BIT64(32),
	ZEN2 = BIT64(33),
	ZEN3 = BIT64(34),
	ZEN4 = BIT64(35),
	ZEN5 = BIT64(36),
	ZEN6 = BIT64(37),
	OTHER_AMD = BIT64(38),
};

#define UARCHS(first, last) (2ULL * (last) - (first))
#define ANY_P6 (P6 | PENTIUM_M)
#define ANY_ARCHITECTURAL UARCHS(CORE_DUO, OTHER_INTEL)
#define ANY_INTEL (ANY_P6 | ANY_ARCHITECTURAL)
#define ANY_ATOM UARCHS(BONNELL, ARCTIC_WOLF)
#define COVES UARCHS(GOLDEN_COVE, PANTHER_COVE)
#define GOLDEN_COVES (GOLDEN_COVE | REDWOOD_COVE)
#define OFF_MODULE (PANTHER_COVE | ARCTIC_WOLF) /* off-module response replaces offcore response */
#define ANY_ZEN UARCHS(ZEN1, OTHER_AMD)
#define ANY_AMD UARCHS(K7, OTHER_AMD)

/* The top byte of struct rawpmc_pmu_info's core_id. */
#define CORE_TYPE_SHIFT 24
#define CORE_TYPE_ATOM 0x20U
#define CORE_TYPE_CORE 0x40U

struct model {
	const char *name;
	const char *pfm; /* libpfm4's name for its table, or NULL */
	const char *small_pfm; /* "small" is for a hybrid's efficient cores */
	enum uarch uarch;
	enum uarch small_uarch;
	uint16_t family;
	struct {
		uint8_t first, last;
	} numbers[6]; /* ends at a range whose @last is 0 */
	uint8_t native; /* a hybrid's native model number */
	uint8_t min_stepping;
	uint8_t listed_as; /* the model with the same core, if no mapfile has this one */
};

extern const struct model models[]; /* ends at one without a name */

/* Whether a hypervisor gives a made-up family 15, as QEMU's default CPUs do. */
bool model_is_hidden(const struct rawpmc_pmu_info *pmu);
/* NULL for a CPU that is in no table. */
const struct model *model_of(const struct rawpmc_pmu_info *pmu);
const struct model *model_named(const char *name);

struct table;

struct core {
	struct rawpmc_pmu_info pmu; /* of the first CPU of this kind */
	enum uarch uarch;
	char title[64];
	const char *pfm;
	bool mixed; /* cores of the other type are in use too */
	const char *tables; /* a file or a tree, or NULL for those that are installed */
	char **notes; /* those of its struct cores */
	struct table *table; /* read when first needed */
};

struct cores {
	struct core kinds[MAX_CORE_KINDS];
	unsigned int count;
	const char *tables;
	char *notes; /* from reading their tables */
};

/* The index of @pmu's kind, which is added if it is new, or a negative errno. */
int cores_add(struct cores *cores, const struct rawpmc_pmu_info *pmu);
void cores_free(struct cores *cores);

/* A core by itself, which needs no freeing until its events are looked up. */
void core_init(struct core *core, const struct rawpmc_pmu_info *pmu);
bool core_is_small(const struct core *core);
/* "cpu_core", "cpu_atom" or "cpu_lowpower", as Linux calls the PMUs of a hybrid. */
const char *core_pmu_name(const struct core *core);
/* Why a name of perf's cannot be counted, when no table has a code for it on @core. */
const char *core_lacks_event(const struct core *core);
uint64_t core_counters(const struct core *core);

/* identify.c: without the module. @text is a model or a signature, or NULL for this machine. */
int cores_identify(struct cores *cores, const char *text);

/* What CPUID tells of the CPU that the caller is running on. */
void pmu_from_cpuid(struct rawpmc_pmu_info *pmu);

#endif /* RAWPMC_EVENTS_CORE_H */
