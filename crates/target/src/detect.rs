//! Finds a target by name, from a function's attributes and its module's triple, or from the host.

mod x86;

use lanefold_ir::{Attributes, Function, Module};

use crate::tuning::{BuiltIn, ICE_LAKE, NEOVERSE_V2, SKYLAKE, ZEN_3, ZEN_4, ZEN_5};
use crate::{Family, Features, Lanes, Target, UnknownTarget};

/// The built-in processors, each with the names that LLVM gives to it and to its near relatives.
static BY_CPU: [(&BuiltIn, &str); 6] = [
    (&ZEN_3, "znver1 znver2 znver3"),
    (&ZEN_4, "znver4"),
    (&ZEN_5, "znver5"),
    (&SKYLAKE, "haswell broadwell skylake* skx cascadelake cooperlake"),
    (&ICE_LAKE, "icelake* tigerlake rocketlake sapphirerapids emeraldrapids graniterapids* diamondrapids"),
    (&NEOVERSE_V2, "neoverse-v* grace cortex-x*"),
];

impl Target {
    /// The names that [`Target::named`] knows.
    pub const NAMES: &[&str] = &[
        "native",
        "x86-64",
        "x86-64-v2",
        "x86-64-v3",
        "x86-64-v4",
        "neon",
        "znver3",
        "znver4",
        "znver5",
        "skylake",
        "icelake-server",
        "neoverse-v2",
    ];

    /// A built-in target.
    pub fn named(name: &str) -> Result<Target, UnknownTarget> {
        let processor = |level: Target, file: &'static BuiltIn| level.with_name(file.name()).tuned_for(file);
        Ok(match name {
            "native" => Target::host(),
            "x86-64" => Target::x86_64().tuned(None),
            "x86-64-v2" => Target::x86_64_v2().tuned(None),
            "x86-64-v3" => Target::x86_64_v3().tuned(None),
            "x86-64-v4" => Target::x86_64_v4().tuned(None),
            "neon" => Target::neon().tuned(None),
            "znver3" => processor(Target::x86_64_v3(), &ZEN_3),
            "znver4" => processor(Target::x86_64_v4(), &ZEN_4).with_features(Features::BFLOAT, true),
            "znver5" => processor(Target::x86_64_v4(), &ZEN_5).with_features(Features::BFLOAT, true),
            "skylake" => processor(Target::x86_64_v3(), &SKYLAKE),
            "icelake-server" => processor(Target::x86_64_v4_256(), &ICE_LAKE),
            "neoverse-v2" => processor(Target::neon(), &NEOVERSE_V2),
            _ => return Err(UnknownTarget(name.to_owned())),
        })
    }

    /// The target of the function's attributes, else of the module's triple, else the host. It may have no vector unit.
    pub fn for_function(module: &Module, function: &Function) -> Target {
        let declared = Declared::new(function.attributes());
        let Some(level) = Target::level(module, &declared) else { return Target::host() };
        let by_cpu = BY_CPU.iter().find(|(_, names)| is_among(names, declared.tuning()));
        let by_name =
            declared.is_one_of("znver4 znver5 cooperlake sapphirerapids emeraldrapids graniterapids*");
        let has_bfloat = declared.has(by_name, "avx512bf16 avxneconvert bf16", "avx avx2 avx512f");
        level.tuned(by_cpu.map(|&(processor, _)| processor)).with_features(Features::BFLOAT, has_bfloat)
    }

    /// The instruction set of x86 or AArch64 that a function is sure to be compiled for, by its own attributes and its
    /// module's triple. Its intrinsics may be called there, on registers up to its width. It has no timings.
    pub fn declared_by(module: &Module, function: &Function) -> Option<Target> {
        let declared = Declared::new(function.attributes());
        module.triple()?;
        let level = Target::level(module, &declared)?;
        match level.family {
            Family::X86 => Some(x86::with_intrinsics(&declared, level)),
            Family::Neon => {
                let has_dot = declared.has(declared.is_one_of("apple-m* neoverse-*"), "dotprod", "neon");
                Some(level.with_features(Features::BYTE_DOT, has_dot))
            }
            Family::Other => None,
        }
    }

    /// What a function may use, unless neither it nor its module says.
    fn level(module: &Module, declared: &Declared<'_>) -> Option<Target> {
        if declared.attributes.soft_float || declared.has(false, "soft-float", "") {
            return Some(Target::scalar());
        }
        let triple = module.triple().unwrap_or("");
        Some(match triple.split('-').next().unwrap_or("") {
            "x86_64" | "amd64" => x86::target(declared, "x86-64"),
            "x86_64h" => x86::target(declared, "haswell"),
            "i386" | "i486" | "i586" | "i686" | "i786" => x86::target(declared, "i686"),
            "" | "unknown" if x86::is_meant(declared) => x86::target(declared, "x86-64"),
            "" | "unknown" if declared.has(false, "neon", "") => aarch64(declared, Target::neon()),
            "" | "unknown" => return None,
            "aarch64" | "arm64" | "arm64e" => aarch64(declared, Target::neon()),
            "aarch64_be" | "aarch64_32" | "arm64_32" | "arm64ec" => aarch64(declared, Target::generic()),
            name if name.starts_with("arm") || name.starts_with("thumb") => arm(declared, name, triple),
            name => other(declared, name),
        })
    }

    #[cfg(target_arch = "x86_64")]
    fn host() -> Target {
        // Only AMD has SSE4a, and each generation has a feature that the one before lacks.
        let is_amd = is_x86_feature_detected!("sse4a");
        if is_x86_feature_detected!("avx512bw") {
            Target::x86_64_v4().tuned_for(match is_amd {
                true if is_x86_feature_detected!("avx512vp2intersect") => &ZEN_5,
                true => &ZEN_4,
                false if is_x86_feature_detected!("avx512vbmi2") => &ICE_LAKE,
                false => &SKYLAKE,
            })
        } else if is_x86_feature_detected!("avx2") {
            Target::x86_64_v3().tuned_for(if is_amd { &ZEN_3 } else { &SKYLAKE })
        } else if is_x86_feature_detected!("sse4.2") {
            Target::x86_64_v2().tuned(None)
        } else {
            Target::x86_64().tuned(None)
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn host() -> Target {
        if cfg!(target_arch = "aarch64") { Target::neon().tuned(None) } else { Target::generic().tuned(None) }
    }
}

/// What a function says of its processor. Clang lists every feature. rustc gives a name and lists only what it changes,
/// so what a name or a feature implies has to be known.
struct Declared<'a> {
    attributes: &'a Attributes,
    name: &'a str,
    /// Each feature that is turned on or off, in order.
    features: Vec<(&'a str, bool)>,
}

impl<'a> Declared<'a> {
    fn new(attributes: &'a Attributes) -> Declared<'a> {
        let list = attributes.target_features.as_deref().unwrap_or("");
        let features = list.split(',').filter_map(|word| word.split_at_checked(1));
        Declared {
            attributes,
            name: attributes.target_cpu.as_deref().unwrap_or(""),
            features: features.map(|(sign, feature)| (feature, sign == "+")).collect(),
        }
    }

    /// Whether a feature is on. The first of `implied_by` is the feature itself, and any of them turns it on. Turning
    /// it off, or any of `needs`, turns it off. The last word counts.
    fn has(&self, by_default: bool, implied_by: &str, needs: &str) -> bool {
        let own_name = implied_by.split(' ').next();
        for &(feature, is_on) in self.features.iter().rev() {
            if is_on && is_among(implied_by, feature) {
                return true;
            }
            if !is_on && (own_name == Some(feature) || is_among(needs, feature)) {
                return false;
            }
        }
        by_default
    }

    /// The name of the processor that it is to be fast on.
    fn tuning(&self) -> &str {
        self.attributes.tune_cpu.as_deref().unwrap_or(self.name)
    }

    fn is_one_of(&self, names: &str) -> bool {
        is_among(names, self.name)
    }
}

/// Whether `word` is in a list with spaces between. A trailing `*` matches any rest.
fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| match known.strip_suffix('*') {
        Some(prefix) => word.starts_with(prefix),
        None => word == known,
    })
}

fn aarch64(declared: &Declared<'_>, target: Target) -> Target {
    if !declared.has(true, "neon", "fp-armv8") {
        return Target::scalar();
    }
    // A tag guards 16 bytes, so the rest of a page is no longer safe to read.
    if declared.has(false, "mte", "") { target.with_features(Features::READ_AHEAD, false) } else { target }
}

/// 32-bit ARM. Neither NEON nor MVE has doubles, and both take a subnormal `float` for zero.
fn arm(declared: &Declared<'_>, architecture: &str, triple: &str) -> Target {
    let version = architecture.split_once('v').map_or("", |(_, version)| version);
    let is_a_profile = is_among("7 7a 7k 7l 7hl 7s 7ve 8* 9*", version) && !version.contains('m');
    let has_neon = declared.has(
        is_a_profile || declared.is_one_of("cortex-a* cortex-x* neoverse-* krait kryo swift cyclone"),
        "neon",
        "fpregs fp64 d32 vfp2 vfp2sp vfp3 vfp3sp vfp3d16 vfp3d16sp",
    );
    let has_mve_by_name = declared.is_one_of("cortex-m52 cortex-m55 cortex-m85");
    let lanes = if has_neon || declared.has(has_mve_by_name, "mve.fp", "mve fullfp16") {
        Lanes::Singles
    } else if declared.has(has_mve_by_name, "mve mve.fp", "") {
        Lanes::Integers
    } else {
        return Target::scalar();
    };
    // Apple's systems run scalar code in that mode too.
    let flushes_subnormals = lanes == Lanes::Singles && !triple.contains("-apple-");
    Target { lanes, flushes_subnormals, ..Target::generic() }
}

/// The architectures that have no timings of their own.
fn other(declared: &Declared<'_>, architecture: &str) -> Target {
    let with = |lanes| Target { lanes, ..Target::generic() };
    let all_if = |has_unit| if has_unit { Target::generic() } else { Target::scalar() };
    let is = |names| is_among(names, architecture);
    if is("riscv*") {
        let by_name =
            declared.is_one_of("sifive-x2* sifive-x3* sifive-p470 sifive-p670 sifive-p8* spacemit-* tt-*");
        if declared.has(by_name, "zve64d v rva23*", "v") {
            Target::generic()
        } else if declared.has(false, "zve32f zve64f zve64d", "") {
            with(Lanes::Singles)
        } else if declared.has(false, "zve32x zve64x", "") {
            with(Lanes::Integers)
        } else {
            Target::scalar()
        }
    } else if is("powerpc* ppc*") {
        let has_vsx = is("powerpc64le ppc64le")
            || declared.is_one_of("ppc64le pwr7 pwr8 pwr9 pwr1* power7 power8 power9 power1* future");
        let has_altivec = has_vsx || declared.is_one_of("ppc64 7400 7450 970 g4* g5 pwr6* power6*");
        if declared.has(has_vsx, "vsx power8-vector power9-vector power10-vector", "altivec") {
            Target::generic()
        } else if declared.has(has_altivec, "altivec", "") {
            // Linux starts AltiVec in the mode that flushes.
            Target { flushes_subnormals: true, ..with(Lanes::Singles) }
        } else {
            Target::scalar()
        }
    } else if is("s390x systemz") {
        let by_name = declared.is_one_of("z13 z14 z15 z16 z17 arch11 arch12 arch13 arch14 arch15");
        all_if(declared.has(by_name, "vector", ""))
    } else if is("wasm*") {
        all_if(declared.has(declared.is_one_of("bleeding-edge"), "simd128 relaxed-simd", ""))
    } else if is("loongarch*") {
        all_if(declared.has(declared.is_one_of("la464 la664"), "lsx lasx", ""))
    } else if is("mips*") {
        all_if(declared.has(false, "msa", ""))
    } else if is("hexagon") && declared.has(false, "hvx hvxv*", "") {
        Target { flushes_subnormals: true, ..with(Lanes::Integers) }
    } else {
        Target::scalar()
    }
}

impl std::str::FromStr for Target {
    type Err = UnknownTarget;
    fn from_str(name: &str) -> Result<Target, UnknownTarget> {
        Target::named(name)
    }
}

#[cfg(test)]
mod tests {
    use lanefold_ir::Type;

    use super::*;

    const LINUX: &str = "x86_64-unknown-linux-gnu";

    fn with_attributes(triple: &str, attributes: &str) -> Target {
        let text =
            format!("target triple = \"{triple}\"\ndefine void @f() {attributes} {{\n  ret void\n}}\n");
        let module = Module::parse(text).unwrap();
        Target::for_function(&module, &module[module.find_function(b"f").unwrap()])
    }

    fn detected(triple: &str, cpu: &str, features: &str) -> Target {
        with_attributes(triple, &format!(r#""target-cpu"="{cpu}" "target-features"="{features}""#))
    }

    #[test]
    fn features_outrank_the_processor_which_outranks_the_triple() {
        for (triple, cpu, features, name) in [
            (LINUX, "", "", "x86-64"),
            (LINUX, "znver3", "", "x86-64-v3"),
            (LINUX, "znver3", "+sse4.1,-avx2", "x86-64-v2"),
            (LINUX, "znver4", "-avx", "x86-64-v2"),
            (LINUX, "znver4", "-avx512f", "x86-64-v3"),
            (LINUX, "x86-64", "+avx", "x86-64-v2"),
            (LINUX, "x86-64", "+avx512f", "x86-64-v3"),
            (LINUX, "x86-64", "+avx10.1", "x86-64-v4"),
            (LINUX, "x86-64", "-sse,+avx2", "x86-64-v3"),
            ("i686-unknown-linux-gnu", "pentium4", "", "x86-64"),
            ("", "haswell", "", "x86-64-v3"),
            ("aarch64-unknown-linux-gnu", "", "", "neon"),
            ("riscv64-unknown-linux-gnu", "generic-rv64", "+m,+v", "generic"),
            ("wasm32-unknown-unknown", "generic", "+simd128", "generic"),
            ("powerpc64le-unknown-linux-gnu", "ppc64le", "", "generic"),
            ("s390x-unknown-linux-gnu", "z13", "", "generic"),
            ("loongarch64-unknown-linux-gnu", "generic", "+f,+d,+lsx", "generic"),
        ] {
            assert_eq!(detected(triple, cpu, features).name(), name, "{triple} {cpu} {features}");
        }
    }

    #[test]
    fn some_functions_have_no_vector_unit() {
        for (triple, cpu, features) in [
            (LINUX, "x86-64", "+cmov,-sse,-sse2"),
            (LINUX, "znver4", "-sse"),
            (LINUX, "x86-64", "+soft-float"),
            ("", "", "-sse2"),
            ("i586-unknown-linux-gnu", "pentium", ""),
            ("aarch64-unknown-none", "generic", "+v8a,-neon"),
            ("aarch64-unknown-none", "generic", "-fp-armv8"),
            ("armv7-unknown-linux-gnueabihf", "generic", "+v7,+vfp3,-d32"),
            ("armv6-unknown-linux-gnueabihf", "", ""),
            ("thumbv7em-none-eabihf", "cortex-m4", "+vfp4d16sp"),
            ("thumbv8m.main-none-eabi", "", ""),
            ("riscv64-unknown-linux-gnu", "generic-rv64", "+m,+f,+d,-v,-zve32x"),
            ("wasm32-unknown-unknown", "generic", ""),
            ("powerpc64le-unknown-linux-gnu", "ppc64le", "-altivec"),
            ("s390x-unknown-linux-gnu", "z10", ""),
            ("avr-none", "", ""),
        ] {
            assert!(!detected(triple, cpu, features).has_vectors_of(Type::I32), "{triple} {cpu} {features}");
        }
        assert!(!with_attributes(LINUX, r#""use-soft-float"="true""#).has_vectors_of(Type::I32));
        assert!(with_attributes(LINUX, r#""use-soft-float"="false""#).has_vectors_of(Type::I32));
    }

    #[test]
    fn arm_has_no_doubles_and_flushes_subnormals() {
        for (triple, features, has_singles, flushes) in [
            ("armv7-unknown-linux-gnueabihf", "+v7,+vfp3,-d32,+neon", true, true),
            ("armv8a-unknown-linux-gnueabihf", "", true, true),
            ("thumbv7-apple-ios5.0.0", "+neon,-vfp4", true, false),
            ("thumbv8.1m.main-unknown-none-eabihf", "+mve,+mve.fp,-neon", true, true),
            ("thumbv8.1m.main-unknown-none-eabihf", "+mve,-neon", false, false),
        ] {
            let target = detected(triple, "generic", features);
            assert!(target.has_vectors_of(Type::I32) && !target.has_vectors_of(Type::F64), "{triple}");
            assert_eq!(target.has_vectors_of(Type::F32), has_singles, "{triple} {features}");
            assert_eq!(target.flushes_subnormals(), flushes, "{triple} {features}");
        }
    }

    #[test]
    fn memory_tags_forbid_reading_ahead() {
        assert!(detected("aarch64-linux-android", "generic", "+neon").has(Features::READ_AHEAD));
        assert!(!detected("aarch64-linux-android", "generic", "+mte,+neon").has(Features::READ_AHEAD));
    }

    #[test]
    fn the_preferred_width_comes_from_the_attribute_or_the_tuning() {
        for (cpu, rest, bits, is_split) in [
            ("znver4", "", 512, true),
            ("znver4", r#""prefer-vector-width"="256" "min-legal-vector-width"="0""#, 256, true),
            ("znver4", r#""prefer-vector-width"="256" "min-legal-vector-width"="512""#, 256, false),
            ("znver4", r#""tune-cpu"="icelake-server""#, 256, false),
            ("znver4", r#""target-features"="+prefer-256-bit""#, 256, false),
            ("skx", r#""min-legal-vector-width"="0""#, 256, true),
            ("skx", r#""tune-cpu"="generic""#, 512, true),
            ("skx", r#""prefer-vector-width"="512""#, 512, true),
            ("skx", r#""prefer-vector-width"="none""#, 256, false),
            ("skx", r#""prefer-vector-width"="128" "min-legal-vector-width"="0""#, 128, false),
            ("znver3", r#""prefer-vector-width"="128""#, 128, false),
            ("znver3", r#""prefer-vector-width"="512""#, 256, true),
            ("nehalem", r#""prefer-vector-width"="128""#, 128, true),
            ("nehalem", r#""prefer-vector-width"="128" "target-features"="+avx""#, 128, false),
            ("knl", r#""prefer-vector-width"="256" "target-features"="+avx512f""#, 256, false),
        ] {
            let target = with_attributes(LINUX, &format!(r#""target-cpu"="{cpu}" {rest}"#));
            assert_eq!(
                (target.vector_bits(), target.splits_wide_vectors()),
                (bits, is_split),
                "{cpu} {rest}"
            );
        }
    }

    #[test]
    fn the_tuning_picks_the_timings_and_the_features_pick_the_tables() {
        let timings = |rest: &str| with_attributes(LINUX, rest).timings;
        let named = |name| Target::named(name).unwrap().timings;
        assert_eq!(timings(r#""target-cpu"="znver4""#), named("znver4"));
        assert_eq!(timings(r#""target-cpu"="sapphirerapids""#), named("icelake-server"));
        assert_eq!(timings(r#""target-cpu"="x86-64-v3" "tune-cpu"="skylake""#), named("skylake"));
        assert_eq!(timings(r#""target-cpu"="skylake" "tune-cpu"="generic""#), named("x86-64-v3"));
        assert_ne!(named("skylake"), named("x86-64-v3"));
        assert_ne!(timings(r#""target-cpu"="x86-64-v3" "tune-cpu"="znver4""#), named("znver4"));
    }

    #[test]
    fn every_name_has_a_timing_for_every_class() {
        for &name in Target::NAMES {
            assert!(Target::named(name).unwrap().timings.iter().all(|timing| timing.busy > 0.0), "{name}");
        }
    }

    #[test]
    fn an_unknown_name_lists_the_known_ones() {
        assert!(Target::named("z80").unwrap_err().to_string().contains("x86-64-v3"));
    }
}
