//! Finds a target by name, from a function's attributes, from a module's triple, or from the host.

use lanefold_ir::{Function, Module};
use memchr::memmem;

use crate::{Target, UnknownTarget};

/// rustc names a processor and lists no features, so the names have to be known.
const AVX512_CPUS: &str = "x86-64-v4 znver4 znver5 skylake-avx512 cascadelake cooperlake cannonlake icelake-client \
    icelake-server tigerlake rocketlake sapphirerapids emeraldrapids graniterapids diamondrapids";
const AVX2_CPUS: &str = "x86-64-v3 znver1 znver2 znver3 bdver4 core-avx2 haswell broadwell skylake alderlake raptorlake \
    meteorlake arrowlake arrowlake-s lunarlake pantherlake gracemont sierraforest grandridge";
const SSE4_CPUS: &str = "x86-64-v2 corei7 penryn nehalem westmere sandybridge ivybridge silvermont goldmont tremont \
    btver2 bdver1 bdver2 bdver3";

impl Target {
    /// The names that [`Target::named`] knows.
    pub const NAMES: &[&str] = &["native", "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "neon"];

    /// A built-in target.
    pub fn named(name: &str) -> Result<Target, UnknownTarget> {
        Ok(match name {
            "native" => Target::host(),
            "x86-64" => Target::x86_64(),
            "x86-64-v2" => Target::x86_64_v2(),
            "x86-64-v3" => Target::x86_64_v3(),
            "x86-64-v4" => Target::x86_64_v4(),
            "neon" => Target::neon(),
            _ => return Err(UnknownTarget(name.to_owned())),
        })
    }

    /// The target of the function's attributes, else of the module's triple, else the host.
    pub fn for_function(module: &Module, function: &Function) -> Target {
        let attributes = function.attributes();
        let (cpu, features) = (attributes.target_cpu.as_deref(), attributes.target_features.as_deref());
        let has = |feature: &str, cpus: &str| {
            last_word_on(feature, features.unwrap_or(""))
                .unwrap_or_else(|| cpus.split(' ').any(|known| Some(known) == cpu))
        };
        let architecture = module.triple().and_then(|triple| triple.split('-').next()).unwrap_or("");
        match architecture {
            "aarch64" | "arm64" | "arm64e" => Target::neon(),
            "x86_64" | "x86_64h" | "amd64" | "i386" | "i686" | "" => {
                if has("avx512bw", AVX512_CPUS) {
                    Target::x86_64_v4()
                } else if has("avx2", AVX2_CPUS) {
                    Target::x86_64_v3()
                } else if has("sse4.1", SSE4_CPUS) {
                    Target::x86_64_v2()
                } else if !architecture.is_empty() || has("sse2", "x86-64") {
                    Target::x86_64()
                } else if has("neon", "") {
                    Target::neon()
                } else {
                    Target::host()
                }
            }
            _ => Target::generic(),
        }
    }

    #[cfg(target_arch = "x86_64")]
    fn host() -> Target {
        if is_x86_feature_detected!("avx512bw") {
            Target::x86_64_v4()
        } else if is_x86_feature_detected!("avx2") {
            Target::x86_64_v3()
        } else if is_x86_feature_detected!("sse4.2") {
            Target::x86_64_v2()
        } else {
            Target::x86_64()
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn host() -> Target {
        if cfg!(target_arch = "aarch64") { Target::neon() } else { Target::generic() }
    }
}

/// Whether a list such as `+avx2,-fma` has a feature on, if it names it. Lists run to hundreds of features, and
/// a search is many times quicker than splitting them.
fn last_word_on(feature: &str, list: &str) -> Option<bool> {
    let said = memmem::find_iter(list.as_bytes(), feature).filter_map(|at| {
        let (before, after) = (&list.as_bytes()[..at], &list.as_bytes()[at + feature.len()..]);
        let ([sign] | [.., b',', sign], [] | [b',', ..]) = (before, after) else { return None };
        Some(*sign == b'+')
    });
    said.last()
}

impl std::str::FromStr for Target {
    type Err = UnknownTarget;
    fn from_str(name: &str) -> Result<Target, UnknownTarget> {
        Target::named(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detected(triple: &str, attributes: &str) -> &'static str {
        let text =
            format!("target triple = \"{triple}\"\ndefine void @f() {attributes} {{\n  ret void\n}}\n");
        let module = Module::parse(text).unwrap();
        Target::for_function(&module, &module[module.find_function(b"f").unwrap()]).name()
    }

    #[test]
    fn features_outrank_the_processor_which_outranks_the_triple() {
        let linux = "x86_64-unknown-linux-gnu";
        assert_eq!(detected(linux, ""), "x86-64");
        assert_eq!(detected(linux, r#""target-cpu"="znver3""#), "x86-64-v3");
        assert_eq!(
            detected(linux, r#""target-cpu"="znver3" "target-features"="+sse4.1,-avx2""#),
            "x86-64-v2"
        );
        assert_eq!(detected("aarch64-unknown-linux-gnu", ""), "neon");
        assert_eq!(detected("riscv64-unknown-linux-gnu", ""), "generic");
    }

    #[test]
    fn an_unknown_name_lists_the_known_ones() {
        assert!(Target::named("z80").unwrap_err().to_string().contains("x86-64-v3"));
    }
}
