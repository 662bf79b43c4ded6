//! Vector variants: functions that do for each lane what a scalar function does. Their names follow the vector function
//! ABI, and are read from attributes on demand.
//!
//! ```text
//! _ZGV d N 8 vu _ f (other)     the instruction set, no mask, 8 lanes, a vector and a uniform parameter, the scalar
//!                               function, and the symbol if it is not this name
//! ```

use std::sync::Arc;

use crate::syntax::{Cursor, Kind, Span, unescape};
use crate::{InstData, Module, Op, Scalar, Type};

const ATTRIBUTE: &[u8] = b"\"vector-function-abi-variant\"";

/// How a variant takes one argument of its scalar function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VariantParam {
    /// A value for each lane.
    Vector,
    /// One scalar for all lanes.
    Uniform,
}

/// How a variant is told which lanes to compute. The mask is its last argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VariantMask {
    /// A vector of `i1`.
    Booleans,
    /// A vector of the result's type, with all bits of a lane set or clear.
    Lanes,
    /// An `i32` with a bit for each lane.
    Bits,
}

/// A function that stands for several calls of a scalar one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variant {
    /// The name to call.
    pub symbol: Arc<str>,
    /// The name of the scalar function.
    pub scalar: String,
    /// The ABI's letter for the instruction set that it needs, unless its names do not say.
    pub isa: Option<char>,
    /// The number of calls that it stands for.
    pub lanes: u32,
    /// One for each argument of the scalar function.
    pub params: Vec<VariantParam>,
    /// Its mask, if it takes one.
    pub mask: Option<VariantMask>,
    /// Whether the program may lack it. `#pragma omp declare simd` promises variants that clang never compiles.
    pub may_be_absent: bool,
}

impl Variant {
    /// Reads a name of the vector function ABI, or of SLEEF. Linear parameters and scalable vectors give `None`.
    pub fn named(name: &str) -> Option<Variant> {
        if name.starts_with("Sleef_") {
            return Variant::of_sleef(name);
        }
        let rest = name.strip_prefix("_ZGV")?;
        let (letter, rest) = match rest.strip_prefix("_LLVM_") {
            Some(rest) => (None, rest),
            None => (rest.chars().next(), rest.get(1..)?),
        };
        let (shape, rest) = rest.split_once('_')?;
        let mask = match (shape.get(..1)?, letter) {
            ("N", _) => None,
            ("M", None) => Some(VariantMask::Booleans),
            ("M", Some('b' | 'd')) => Some(VariantMask::Lanes),
            ("M", Some('e')) => Some(VariantMask::Bits),
            _ => return None,
        };
        let (lanes, params) = split_number(&shape[1..])?;
        let params = params.chars().map(|param| match param {
            'v' => Some(VariantParam::Vector),
            'u' => Some(VariantParam::Uniform),
            _ => None,
        });
        let (scalar, symbol) =
            rest.strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((rest, name));
        // LLVM's own mangling leaves the instruction set to the symbol.
        let of_symbol = || symbol.strip_prefix("_ZGV")?.chars().next().filter(char::is_ascii_lowercase);
        Some(Variant {
            symbol: symbol.into(),
            scalar: scalar.to_owned(),
            isa: letter.or_else(of_symbol),
            lanes,
            params: params.collect::<Option<_>>()?,
            mask,
            may_be_absent: false,
        })
    }

    /// Reads a name such as `Sleef_log10f8_u10avx2`.
    fn of_sleef(name: &str) -> Option<Variant> {
        let (typed, rest) = name.strip_prefix("Sleef_")?.split_once('_')?;
        let (stem, lanes) = typed.split_at(typed.rfind(['f', 'd'])?);
        let isa = match split_number(rest.strip_prefix('u')?)?.1 {
            "sse2" => 'b',
            "avx2" => 'd',
            "avx512f" => 'e',
            "advsimd" => 'n',
            _ => return None,
        };
        let arity = if matches!(stem, "atan2" | "hypot" | "pow") { 2 } else { 1 };
        Some(Variant {
            symbol: name.into(),
            scalar: if lanes.starts_with('f') { format!("{stem}f") } else { stem.to_owned() },
            isa: Some(isa),
            lanes: split_number(&lanes[1..])?.0,
            params: vec![VariantParam::Vector; arity],
            mask: None,
            may_be_absent: false,
        })
    }
}

/// The positive number that a text starts with, and the rest.
fn split_number(text: &str) -> Option<(u32, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok().filter(|&number| number > 0)?, rest))
}

/// The name that C has for a function: `sinf` for `llvm.sin.f32`, and `exp` for `__exp_finite`. Any other is its own.
pub fn c_name(name: &str) -> String {
    if let Some(plain) = name.strip_prefix("__").and_then(|rest| rest.strip_suffix("_finite")) {
        return plain.to_owned();
    }
    match name.strip_prefix("llvm.").and_then(|rest| rest.split_once('.')) {
        Some((stem, "f32")) => format!("{stem}f"),
        Some((stem, "f64")) => stem.to_owned(),
        _ => name.to_owned(),
    }
}

impl Module {
    /// The [C name](c_name) of what an operation with this result calls, if it is an intrinsic or a function with no body.
    pub fn external_callee(&self, op: &Op, result: Type) -> Option<String> {
        match (op, result) {
            (Op::Intrinsic(intrinsic), Type::Scalar(Scalar::F32)) => Some(format!("{intrinsic}f")),
            (Op::Intrinsic(intrinsic), Type::Scalar(Scalar::F64)) => Some(intrinsic.to_string()),
            (Op::Opaque(opaque), _) => {
                let callee = &self[opaque.callee?];
                callee.function.is_none().then(|| c_name(&String::from_utf8_lossy(&callee.name)))
            }
            _ => None,
        }
    }

    /// The variants that the attributes of a call and of its callee offer.
    pub fn variants(&self, call: &InstData) -> Vec<Variant> {
        let texts = match &call.op {
            Op::Intrinsic(_) => [Some(call.meta.span), None],
            Op::Opaque(opaque) => match opaque.callee {
                Some(callee) => [Some(opaque.text), self[callee].header],
                None => return Vec::new(),
            },
            _ => return Vec::new(),
        };
        let mut variants = Vec::new();
        for text in texts.into_iter().flatten() {
            let mut cursor = self.cursor_in(text);
            while cursor.kind() != Kind::End {
                if cursor.kind() != Kind::Group {
                    read_attribute(cursor, &mut variants);
                } else if let Some(&group) =
                    cursor.name().number().and_then(|number| self.groups.get(&number))
                {
                    self.read_variants(group, &mut variants);
                }
                cursor.advance();
            }
        }
        for variant in &mut variants {
            variant.may_be_absent &= self.find_function(variant.symbol.as_bytes()).is_none();
        }
        variants
    }

    /// What a symbol stands for, by its own name or by an attribute anywhere in the module.
    pub fn variant_called(&self, symbol: &str) -> Option<Variant> {
        let mut variants = Vec::new();
        // Only a name that LLVM's mangling redirects to needs the search, but any may take its mask in LLVM's way.
        if self.global_ids.contains_key(symbol.as_bytes()) || Variant::named(symbol).is_none() {
            self.read_variants(
                Span { start: self.text_start(), end: self.source.len() as u32 },
                &mut variants,
            );
        }
        variants.into_iter().find(|variant| &*variant.symbol == symbol).or_else(|| Variant::named(symbol))
    }

    fn read_variants(&self, text: Span, variants: &mut Vec<Variant>) {
        let mut cursor = self.cursor_in(text);
        while cursor.kind() != Kind::End {
            read_attribute(cursor, variants);
            cursor.advance();
        }
    }
}

/// Adds the variants of the attribute at `cursor`: LLVM's list, or one name that clang has put on a declaration.
fn read_attribute(cursor: Cursor<'_>, variants: &mut Vec<Variant>) {
    let text = |cursor: Cursor<'_>| String::from_utf8_lossy(&unescape(cursor.text())).into_owned();
    if cursor.kind() != Kind::String {
        return;
    }
    if cursor.text() == ATTRIBUTE {
        variants.extend(text(cursor.peek().peek()).split(',').filter_map(Variant::named));
    } else if cursor.text().starts_with(b"\"_ZGV")
        && !cursor.text().contains(&b'(')
        && !cursor.text().contains(&b',')
    {
        variants.extend(Variant::named(&text(cursor)).map(|it| Variant { may_be_absent: true, ..it }));
    }
}
