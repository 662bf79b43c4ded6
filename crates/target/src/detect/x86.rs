//! The level and the preferred vector width of an x86 function. A test compares the lists with LLVM's.

use super::{Declared, is_among};
use crate::{Features, Target};

/// The processors with AVX-512 that prefer 256-bit vectors.
const PREFER_256: &str = "x86-64-v4 skx skylake-avx512 skylake_avx512 cascadelake cooperlake cannonlake icelake* \
    tigerlake rocketlake sapphirerapids emeraldrapids graniterapids* diamondrapids";
/// The other processors with AVX-512BW.
const PREFER_512: &str = "znver4 znver5 novalake";
const AVX2: &str = "x86-64-v3 znver1 znver2 znver3 bdver4 core-avx2 core_4th_gen_avx* core_5th_gen_avx* haswell \
    broadwell skylake alderlake raptorlake meteorlake arrowlake* lunarlake pantherlake wildcatlake gracemont \
    sierraforest grandridge clearwaterforest knl knm mic_avx512";
const SSE4: &str = "x86-64-v2 penryn core_2_duo_sse4_1 corei7* core_i7_sse4_2 nehalem westmere core_aes_pclmulqdq \
    sandybridge ivybridge core-avx-i core_2nd_gen_avx core_3rd_gen_avx atom_sse4_2* silvermont slm goldmont* tremont \
    btver2 bdver1 bdver2 bdver3";
const SSE2: &str = "x86-64 pentium4* pentium_4* pentium-m pentium_m yonah prescott nocona core2 core_2_duo_ssse3 \
    atom bonnell k8* opteron* athlon64* athlon-fx amdfam10 barcelona btver1";

const VNNI_AND_VBMI2: &str =
    "znver4 znver5 icelake* tigerlake rocketlake sapphirerapids emeraldrapids graniterapids* diamondrapids";
const AVX_VNNI: &str = "alderlake raptorlake meteorlake arrowlake* lunarlake pantherlake sierraforest";

const IMPLY_AVX512BW: &str = "avx512bw avx512vbmi* avx512bitalg avx512bf16 avx512fp16 avx10*";

/// Whether a function is for x86, in a module that does not say.
pub(super) fn is_meant(declared: &Declared<'_>) -> bool {
    [PREFER_256, PREFER_512, AVX2, SSE4, SSE2].iter().any(|names| declared.is_one_of(names))
        || declared.features.iter().any(|(feature, _)| is_among("sse* ssse3 avx*", feature))
}

/// The function's target. The triple grants all that the processor `baseline` has.
pub(super) fn target(declared: &Declared<'_>, baseline: &str) -> Target {
    let is_one_of = |names| declared.is_one_of(names) || is_among(names, baseline);
    let avx512_by_name = is_one_of(PREFER_256) || is_one_of(PREFER_512);
    let avx2_by_name = avx512_by_name || is_one_of(AVX2);
    let sse4_by_name = avx2_by_name || is_one_of(SSE4);
    let sse2_by_name = sse4_by_name || is_one_of(SSE2);

    let full = if declared.has(avx512_by_name, IMPLY_AVX512BW, "sse sse2 sse3 ssse3 sse4.* avx avx2 avx512f")
    {
        Target::x86_64_v4()
    } else if declared.has(
        avx2_by_name,
        "avx2 avx512* avx10* avxvnni* avxifma",
        "sse sse2 sse3 ssse3 sse4.* avx",
    ) {
        Target::x86_64_v3()
    } else if declared.has(sse4_by_name, "sse4.1 sse4.2 avx* fma* f16c xop", "sse sse2 sse3 ssse3") {
        Target::x86_64_v2()
    } else if declared.has(sse2_by_name, "sse2 sse3 ssse3 sse4*", "sse") {
        Target::x86_64()
    } else {
        return Target::scalar();
    };
    let preferred = preferred_bits(declared);
    if preferred >= full.vector_bits {
        // AVX without AVX2, and AVX-512 without BW, have registers that are wider than their level's.
        let has_wider = match preferred {
            128 => declared.has(false, "avx fma* f16c xop", "sse sse2 sse3 ssse3 sse4.*"),
            256 => declared.has(false, "avx512f", "avx avx2"),
            _ => false,
        };
        return Target { splits_wide_vectors: !has_wider, ..full };
    }
    // Without VL, AVX-512 has only its widest registers.
    let has_vl = full.has(Features::MASK_REGISTERS) && declared.has(avx512_by_name, "avx512vl avx10*", "");
    let narrow = if has_vl { Target::x86_64_v4_256() } else { Target::x86_64_v3() };
    // The back end gives up its 512-bit registers only in a function that says that it needs none.
    let needs_512 = declared.attributes.min_legal_vector_width.is_none_or(|bits| bits > 256);
    let splits_wide_vectors = preferred == 256 && has_vl && !needs_512;
    Target { vector_bits: preferred, splits_wide_vectors, ..narrow }
}

/// A function's level, cut down to where every intrinsic of it is there at every width, and with what levels leave out.
pub(super) fn with_intrinsics(declared: &Declared<'_>, mut level: Target) -> Target {
    let by_name = declared.is_one_of(PREFER_256) || declared.is_one_of(PREFER_512);
    let lacks_512 = !declared.has(true, "evex512", "") || declared.has(false, "avx10.1-256 avx10.2-256", "");
    if lacks_512 {
        level.vector_bits = level.vector_bits.min(256);
    }
    if !level.has(Features::MASK_REGISTERS) || !declared.has(by_name, "avx512vl avx10*", "") {
        let has_dot =
            level.has(Features::PERMUTE) && declared.has(declared.is_one_of(AVX_VNNI), "avxvnni", "");
        let level = Target { vector_bits: level.vector_bits.min(256), ..level };
        return level.with_features(Features::COMPRESS, false).with_features(Features::BYTE_DOT, has_dot);
    }
    let is_recent = declared.is_one_of(VNNI_AND_VBMI2);
    level
        .with_features(Features::BYTE_DOT, declared.has(is_recent, "avx512vnni", ""))
        .with_features(Features::COMPRESS_BYTES, declared.has(is_recent, "avx512vbmi2", ""))
        .with_features(Features::PERMUTE_BYTES, declared.has(is_recent, "avx512vbmi", ""))
}

/// 128, 256 or 512.
fn preferred_bits(declared: &Declared<'_>) -> u32 {
    let attributes = declared.attributes;
    if let Some(bits) = attributes.prefer_vector_width.filter(|&bits| bits > 0) {
        return 1 << bits.clamp(128, 512).ilog2();
    }
    if declared.has(false, "prefer-128-bit", "") {
        128
    } else if declared.has(is_among(PREFER_256, declared.tuning()), "prefer-256-bit", "") {
        256
    } else {
        512
    }
}
