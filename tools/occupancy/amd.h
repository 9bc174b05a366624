/* How many waves of a kernel fit on one SIMD of an AMD GPU, as LLVM 19 reports it in a listing. */
#ifndef GT_TOOLS_OCCUPANCY_AMD_H
#define GT_TOOLS_OCCUPANCY_AMD_H

#include "tools/occupancy/nvidia.h"

struct gt_wave_needs {
    uint64_t workgroup_threads; /* for the compiler's figure, the kernel's largest */
    uint64_t wave_threads;      /* 32 or 64; 0 for the target's default */
    uint64_t vgprs;             /* with the AGPRs, as in a code object's `.vgpr_count` */
    uint64_t sgprs, lds_bytes;
    bool is_cu_mode; /* from gfx10 on: a workgroup keeps to one of a processor's two units */
};

enum gt_wave_limit {
    GT_WAVE_LIMIT_SLOTS,
    GT_WAVE_LIMIT_WORKGROUP, /* only whole workgroups fit, and each takes a barrier */
    GT_WAVE_LIMIT_VGPRS,
    GT_WAVE_LIMIT_SGPRS,
    GT_WAVE_LIMIT_LDS,
    GT_WAVE_LIMIT_COUNT,
};

struct gt_waves {
    uint32_t limits[GT_WAVE_LIMIT_COUNT]; /* the waves that each allows, or GT_NO_LIMIT */
    uint32_t waves;
    double percent;    /* of the slots */
    unsigned limiters; /* bit 1 << limit of each that allows no more than `waves` */

    /* The least that the kernel must give up, all of it, for more waves to fit. */
    uint64_t fewer_vgprs, fewer_sgprs, fewer_lds_bytes;
    uint32_t more_waves; /* 0 if nothing would do at this workgroup size */
};

/* `target` is as "gfx90a" or "gfx90a:xnack-". Returns false if it is not known, if it has no waves
 * of that size, or if the workgroup has no threads. */
bool gt_waves_of(const char *target, const struct gt_wave_needs *needs, struct gt_waves *waves);

/* The same hardware in NVIDIA's terms: the whole workgroups that fit on the SIMDs that share one.
 * VGPRs and SGPRs make one limit. Returns false as gt_waves_of does. */
bool gt_workgroups_of(const char *target, const struct gt_wave_needs *needs,
                      struct gt_sm_occupancy *occupancy);

/* These return `text`. "VGPRs, LDS"; when all slots are in use, only "wave slots". */
const char *gt_waves_limiters_text(const struct gt_waves *waves,
                                   char text[GT_OCCUPANCY_TEXT_BYTES]);
/* "4 fewer VGPRs give one more wave", or empty. */
const char *gt_waves_threshold_text(const struct gt_waves *waves,
                                    char text[GT_OCCUPANCY_TEXT_BYTES]);

#endif
