#include "formats/counters/arithmetic.h"

/* clang-format off */
#define PEAK_OF(op) "sm__sass_thread_inst_executed_op_" #op "_pred_on.sum.peak_sustained"
#define RATE_OF(op) "smsp__sass_thread_inst_executed_op_" #op "_pred_on.sum.per_cycle_elapsed"
#define TENSOR_RATE(path) "sm__ops_path_tensor_" path ".sum.per_cycle_elapsed"

/* The tensor counters count operations, not instructions. */
#define TENSOR(path, name, ...) \
    {"tensor_" path, "Tensor " name, \
     {"sm__ops_path_tensor_" path ".sum.peak_sustained", 1, false}, \
     {{TENSOR_RATE(path), 1, false}}, __VA_ARGS__}
#define DENSE_AND_SPARSE(path, name, integer, half) \
    TENSOR(path "_sparsity_off", name, .is_integer = (integer), .is_dense_half = (half)), \
    TENSOR(path "_sparsity_on", name " sparse", .is_integer = (integer))
#define HALVES(path, name) DENSE_AND_SPARSE(path, name, false, true)
#define FLOATS(path, name) DENSE_AND_SPARSE(path, name, false, false)
#define INTEGERS(path, name) DENSE_AND_SPARSE(path, name, true, false)

const struct gt_arithmetic gt_arithmetics[] = {
    /* A fused multiply-add is two operations. Half-precision instructions work on pairs, and so do
     * the FADD2, FMUL2 and FFMA2 of Blackwell's data-centre chips. */
    {"fp16", "FP16", {PEAK_OF(hfma), 4, false},
     .terms = {{RATE_OF(hadd), 2, false}, {RATE_OF(hmul), 2, false}, {RATE_OF(hfma), 4, false}}},
    {"fp32", "FP32", {PEAK_OF(ffma), 2, false},
     .terms = {{RATE_OF(fadd), 1, false}, {RATE_OF(fmul), 1, false}, {RATE_OF(ffma), 2, false},
               {RATE_OF(fadd2), 2, true}, {RATE_OF(fmul2), 2, true}, {RATE_OF(ffma2), 4, true}}},
    {"fp64", "FP64", {PEAK_OF(dfma), 2, false},
     .terms = {{RATE_OF(dadd), 1, false}, {RATE_OF(dmul), 1, false}, {RATE_OF(dfma), 2, false}}},

    /* Turing. Later chips keep some of these names for sums. */
    TENSOR("src_fp16_bf16_tf32_dst_fp32", "FP16 to FP32", .is_dense_half = true),
    TENSOR("src_fp16_dst_fp16", "FP16", .is_dense_half = true,
           .finer = {TENSOR_RATE("src_fp16_dst_fp16_sparsity_off"),
                     TENSOR_RATE("op_hmma_src_fp16_dst_fp16_sparsity_off")}),
    TENSOR("src_int8", "INT8", .is_integer = true,
           .finer = {TENSOR_RATE("src_int8_sparsity_off"),
                     TENSOR_RATE("op_imma_src_int8_sparsity_off")}),
    TENSOR("src_int4", "INT4", .is_integer = true,
           .finer = {TENSOR_RATE("src_int4_sparsity_off")}),
    TENSOR("src_int1", "INT1", .is_integer = true, .finer = {TENSOR_RATE("op_bmma_src_int1")}),

    /* Ampere and Ada. FP64 keeps its name on all later chips, and FP8 on Hopper. */
    HALVES("src_fp16_dst_fp16", "FP16"),
    HALVES("src_fp16_dst_fp32", "FP16 to FP32"),
    FLOATS("src_bf16_dst_fp32", "BF16"),
    FLOATS("src_tf32_dst_fp32", "TF32"),
    FLOATS("src_fp8", "FP8"),
    INTEGERS("src_int8", "INT8"),
    INTEGERS("src_int4", "INT4"),
    TENSOR("src_fp64", "FP64", .is_integer = false),

    /* From Hopper on, each family of instructions has its own counters and peaks. The labels have
     * the families' names in PTX. */
    HALVES("op_hmma_src_fp16_dst_fp16", "FP16 mma"),
    HALVES("op_hmma_src_fp16_dst_fp32", "FP16 to FP32 mma"),
    FLOATS("op_hmma_src_bf16_dst_fp32", "BF16 mma"),
    FLOATS("op_hmma_src_tf32_dst_fp32", "TF32 mma"),
    INTEGERS("op_imma_src_int8", "INT8 mma"),
    TENSOR("op_bmma_src_int1", "INT1 mma", .is_integer = true),

    /* Hopper. */
    HALVES("op_hgmma_src_fp16", "FP16 wgmma"),
    FLOATS("op_hgmma_src_bf16_dst_fp32", "BF16 wgmma"),
    FLOATS("op_hgmma_src_tf32_dst_fp32", "TF32 wgmma"),
    INTEGERS("op_igmma_src_int8", "INT8 wgmma"),
    TENSOR("op_bgmma_src_int1", "INT1 wgmma", .is_integer = true),

    /* Blackwell's data-centre chips. */
    HALVES("op_utchmma_src_fp16_dst_fp16", "FP16 tcgen05"),
    HALVES("op_utchmma_src_fp16_dst_fp32", "FP16 to FP32 tcgen05"),
    FLOATS("op_utchmma_src_bf16_dst_fp32", "BF16 tcgen05"),
    FLOATS("op_utchmma_src_tf32_dst_fp32", "TF32 tcgen05"),
    INTEGERS("op_utcimma_src_int8", "INT8 tcgen05"),
    FLOATS("op_utcomma_src_fp4_dst_fp32", "FP4 tcgen05"),
    FLOATS("op_utcqmma_src_fp4_fp6_fp8_dst_fp16", "FP4/6/8 to FP16 tcgen05"),
    FLOATS("op_utcqmma_src_fp4_fp6_fp8_dst_fp32", "FP4/6/8 to FP32 tcgen05"),
    FLOATS("op_utcqmma_src_fp4_fp6_dst_fp16", "FP4/6 to FP16 tcgen05"),
    FLOATS("op_utcqmma_src_fp4_fp6_dst_fp32", "FP4/6 to FP32 tcgen05"),
    FLOATS("op_utcqmma_src_fp8_dst_fp16", "FP8 to FP16 tcgen05"),
    FLOATS("op_utcqmma_src_fp8_dst_fp32", "FP8 to FP32 tcgen05"),

    /* Consumer Blackwell. */
    FLOATS("src_fp4_dst_fp32", "FP4"),
    FLOATS("src_fp4_fp6_dst_fp16", "FP4/6 to FP16"),
    FLOATS("src_fp4_fp6_dst_fp32", "FP4/6 to FP32"),
    FLOATS("src_fp8_dst_fp16", "FP8 to FP16"),
    FLOATS("src_fp8_dst_fp32", "FP8 to FP32"),
};
/* clang-format on */

_Static_assert(sizeof gt_arithmetics / sizeof *gt_arithmetics == GT_ARITHMETIC_COUNT,
               "GT_ARITHMETIC_COUNT is the length of the table");
