//! The built-in processors, and how a target takes its timings from one.

use std::sync::LazyLock;

use crate::processor::{Amount, Row};
use crate::{Family, Features, Processor, Target, Timing};

/// A built-in processor file, which is read when it is first needed.
pub(crate) type BuiltIn = LazyLock<Processor>;

macro_rules! built_in {
    ($($name:ident = $file:literal)*) => {$(
        pub(crate) static $name: BuiltIn = LazyLock::new(|| {
            include_str!(concat!("../processors/", $file, ".toml")).parse().expect("a built-in file is valid")
        });
    )*};
}

built_in! {
    ANY_X86 = "x86-64"
    ZEN_3 = "znver3"
    ZEN_4 = "znver4"
    ZEN_5 = "znver5"
    SKYLAKE = "skylake"
    ICE_LAKE = "icelake-server"
    ANY_NEON = "neon"
    NEOVERSE_V2 = "neoverse-v2"
}

impl Target {
    /// The same instruction set with all the timings of `processor`. Set the registers and features first, since they
    /// decide which of its tables apply.
    pub fn tuned_for(mut self, processor: &Processor) -> Target {
        let mut tables = vec![&ZEN_3.timings, &processor.timings];
        if self.has(Features::MASK_REGISTERS) {
            tables.extend(processor.avx512.as_ref().or_else(|| ANY_X86.avx512.as_ref()));
        }
        if self.vector_bits >= 512 {
            let narrow = Target { vector_bits: 256, narrow: None, ..self.clone() };
            self.narrow = Some(Box::new(narrow.tuned_for(processor)));
            tables.extend(processor.wide.as_ref().or_else(|| ANY_X86.wide.as_ref()));
        }
        self.issue_width = processor.issue_width;
        for &(class, row) in tables.into_iter().flatten() {
            self.timings[class as usize] = self.timings[class as usize].updated(row, self.issue_width);
        }
        self
    }

    /// The same with the timings of `processor`, or else with those that suit its whole family.
    pub(crate) fn tuned(self, processor: Option<&'static BuiltIn>) -> Target {
        let any = if self.family == Family::Neon { &ANY_NEON } else { &ANY_X86 };
        self.tuned_for(processor.unwrap_or(any))
    }
}

impl Timing {
    fn updated(self, Row { busy: Amount(busy), latency, uops }: Row, issue_width: f32) -> Timing {
        Timing {
            // An instruction cannot have more micro-operations than issue in its time.
            uops: uops.map_or(self.uops.min((busy * issue_width).max(1.0)), |Amount(uops)| uops),
            unit: self.unit,
            busy,
            latency: latency.map_or(self.latency, |Amount(latency)| latency),
        }
    }
}

#[cfg(test)]
mod tests {
    use lanefold_ir::{BinaryOp, Op, Type};

    use crate::{Operation, Target};

    #[test]
    fn only_the_widest_vectors_take_a_unit_twice() {
        let target = Target::named("znver4").unwrap();
        let [scalar, half, whole] = [Type::F32, Type::F32.vector(8), Type::F32.vector(16)]
            .map(|ty| target.throughput(target.cost(Operation::new(&Op::Binary(BinaryOp::FAdd), ty, ty))));
        assert_eq!(scalar, half);
        assert_eq!(whole, 2.0 * half);
    }
}
