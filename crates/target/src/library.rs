//! Vector maths libraries: which functions each has, and by what names.

use std::str::FromStr;

use lanefold_ir::{Type, Variant};

use crate::Family;

/// The functions that each minor release of glibc 2 added to libmvec.
const LIBMVEC_X86: &[(u32, &str)] = &[
    (22, "cos exp log pow sin"),
    (
        35,
        "acos acosh asin asinh atan atan2 atanh cbrt cosh erf erfc exp10 exp2 expm1 hypot log10 log1p log2 sinh tan tanh",
    ),
];
const LIBMVEC_NEON: &[(u32, &str)] = &[
    (38, "cos exp log sin"),
    (39, "acos asin atan atan2 exp10 exp2 expm1 log10 log1p log2 tan"),
    (40, "acosh asinh atanh cbrt cosh erf erfc hypot pow sinh tanh"),
];

/// SLEEF's functions, by the tenths of a unit in the last place that their most exact forms may be off.
const SLEEF: &[(&str, &str)] = &[
    ("05", "hypot"),
    (
        "10",
        "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf exp exp10 exp2 expm1 log log10 log1p log2",
    ),
    ("10", "pow sin sinh tan tanh tgamma"),
    ("15", "erfc"),
];

/// A library of vector maths functions, which the program is linked with.
///
/// ```
/// use lanefold_target::VectorLibrary;
///
/// assert!("libmvec-2.35".parse::<VectorLibrary>().is_ok());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorLibrary(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    /// With glibc's minor release on each architecture. Its first functions are there whatever that says.
    Libmvec {
        x86: u32,
        neon: u32,
    },
    Sleef,
    SleefGnuAbi,
}

/// A name that is no [`VectorLibrary`]'s.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "unknown vector library `{0}`; the libraries are libmvec, libmvec-2.N for glibc 2.N, sleef and sleef-gnuabi"
)]
pub struct UnknownLibrary(String);

impl FromStr for VectorLibrary {
    type Err = UnknownLibrary;

    /// `libmvec` alone has only what every release of it has.
    fn from_str(name: &str) -> Result<VectorLibrary, UnknownLibrary> {
        Ok(VectorLibrary(match name.to_ascii_lowercase().as_str() {
            "libmvec" => Kind::Libmvec { x86: 0, neon: 0 },
            "sleef" => Kind::Sleef,
            "sleef-gnuabi" => Kind::SleefGnuAbi,
            other => match other.strip_prefix("libmvec-2.").map(str::parse) {
                Some(Ok(minor)) if minor >= LIBMVEC_X86[0].0 => Kind::Libmvec { x86: minor, neon: minor },
                _ => return Err(UnknownLibrary(name.to_owned())),
            },
        }))
    }
}

impl VectorLibrary {
    /// The newest libmvec whose every function is named in `file`, the contents of a `libmvec.so.1`.
    pub fn libmvec_in(file: &[u8]) -> VectorLibrary {
        let names: Vec<_> = file.split(|&byte| byte == 0).filter(|name| name.starts_with(b"_ZGV")).collect();
        let release = |releases: &[(u32, &str)], isa| {
            let has = |stem| names.contains(&gnu_name(isa, 2, arity(stem), stem).as_bytes());
            let whole = releases.iter().take_while(|(_, stems)| stems.split(' ').all(has));
            whole.last().map_or(0, |&(minor, _)| minor)
        };
        VectorLibrary(Kind::Libmvec { x86: release(LIBMVEC_X86, 'b'), neon: release(LIBMVEC_NEON, 'n') })
    }

    /// Whether some library has variants of the C function `name` of this type.
    pub fn knows(name: &str, ty: Type) -> bool {
        !VectorLibrary(Kind::Sleef).variants(Family::Neon, name, ty).is_empty()
    }

    /// Its variants of the C function `name` of `float` or `double`, one for each width of register in `family`. They are
    /// safe for all arguments.
    pub fn variants(self, family: Family, name: &str, ty: Type) -> Vec<Variant> {
        let (stem, letter, bits) = match ty {
            Type::F32 if let Some(stem) = name.strip_suffix('f') => (stem, 'f', 32),
            Type::F64 => (name, 'd', 64),
            _ => return Vec::new(),
        };
        let sets: &[_] = match family {
            Family::X86 => &[('b', "sse2", 128), ('d', "avx2", 256), ('e', "avx512f", 512)],
            Family::Neon => &[('n', "advsimd", 128)],
            Family::Other => &[],
        };
        let lists = |stems: &str| stems.split(' ').any(|known| known == stem);
        let is_in = |releases: &[(u32, &str)], minor: u32| {
            releases.iter().any(|&(since, stems)| since <= minor.max(releases[0].0) && lists(stems))
        };
        let error = SLEEF.iter().find(|(_, stems)| lists(stems)).map(|&(error, _)| error);
        let has = match self.0 {
            Kind::Libmvec { x86, .. } if family == Family::X86 => is_in(LIBMVEC_X86, x86),
            Kind::Libmvec { neon, .. } => is_in(LIBMVEC_NEON, neon),
            Kind::Sleef | Kind::SleefGnuAbi => error.is_some(),
        };
        let symbols = sets.iter().filter(|_| has).map(|&(isa, set, width)| match (self.0, error) {
            (Kind::Sleef, Some(error)) => format!("Sleef_{stem}{letter}{}_u{error}{set}", width / bits),
            _ => gnu_name(isa, width / bits, arity(stem), name),
        });
        symbols.map(|symbol| Variant::named(&symbol).expect("a library's names are well formed")).collect()
    }
}

fn arity(stem: &str) -> usize {
    if matches!(stem, "atan2" | "hypot" | "pow") { 2 } else { 1 }
}

fn gnu_name(isa: char, lanes: u32, arity: usize, name: &str) -> String {
    format!("_ZGV{isa}N{lanes}{}_{name}", "v".repeat(arity))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn symbols(library: VectorLibrary, family: Family, name: &str, ty: Type) -> Vec<String> {
        library.variants(family, name, ty).iter().map(|variant| variant.symbol.to_string()).collect()
    }

    #[test]
    fn a_release_has_no_later_function() {
        let has_tanh =
            |name: &str, family| !symbols(name.parse().unwrap(), family, "tanh", Type::F64).is_empty();
        assert!(!has_tanh("libmvec", Family::X86) && !has_tanh("libmvec-2.34", Family::X86));
        assert!(has_tanh("libmvec-2.35", Family::X86) && !has_tanh("libmvec-2.39", Family::Neon));
        assert!("libmvec-2.17".parse::<VectorLibrary>().is_err());
    }

    #[test]
    fn a_file_shows_its_release() {
        let names = LIBMVEC_X86.iter().flat_map(|(_, stems)| stems.split(' '));
        let file: String = names.map(|stem| gnu_name('b', 2, arity(stem), stem) + "\0").collect();
        let count = |file: &str, family| {
            symbols(VectorLibrary::libmvec_in(file.as_bytes()), family, "erff", Type::F32).len()
        };
        assert_eq!([count(&file, Family::X86), count(&file, Family::Neon)], [3, 0]);
        assert_eq!(count(&file.replace("tanh", "tank"), Family::X86), 0);
    }

    /// A library that is not installed is left out.
    #[test]
    fn installed_libraries_have_every_symbol() {
        for (name, file) in
            [("libmvec", "libmvec.so.1"), ("sleef", "libsleef.so.3"), ("sleef-gnuabi", "libsleefgnuabi.so.3")]
        {
            let Ok(file) = std::fs::read(format!("/usr/lib/x86_64-linux-gnu/{file}")) else { continue };
            let library =
                if name == "libmvec" { VectorLibrary::libmvec_in(&file) } else { name.parse().unwrap() };
            let exported: std::collections::HashSet<_> = file.split(|&byte| byte == 0).collect();
            for stem in SLEEF.iter().flat_map(|(_, stems)| stems.split(' ')) {
                for (function, ty) in [(stem.to_owned(), Type::F64), (format!("{stem}f"), Type::F32)] {
                    for variant in library.variants(Family::X86, &function, ty) {
                        assert!(
                            exported.contains(variant.symbol.as_bytes()),
                            "{name} lacks {}",
                            variant.symbol
                        );
                        assert_eq!((&variant.scalar, variant.params.len()), (&function, arity(stem)));
                    }
                }
            }
        }
    }
}
