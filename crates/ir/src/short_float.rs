//! The two floats of 16 bits, to and from `double`, which holds every value of both.

/// A format, by the bits of its fraction. The sign takes one of the rest, and the exponent the others.
#[derive(Clone, Copy)]
pub(crate) struct Format(i32);

pub(crate) const HALF: Format = Format(10);
pub(crate) const BFLOAT: Format = Format(7);

const SIGN: u16 = 1 << 15;

impl Format {
    fn infinity(self) -> u16 {
        !SIGN >> self.0 << self.0
    }

    /// The exponent of the least normal number.
    fn least_exponent(self) -> i32 {
        2 - (1 << (14 - self.0))
    }

    pub(crate) fn least_normal(self) -> f64 {
        power_of_two(self.least_exponent())
    }

    /// The nearest number, with ties to even. A NaN keeps only its sign.
    pub(crate) fn round(self, value: f64) -> u16 {
        let sign = if value.is_sign_negative() { SIGN } else { 0 };
        if value.is_nan() {
            return sign | self.infinity() | 1 << (self.0 - 1);
        }
        let least = self.least_exponent();
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(least, 2 - least);
        let digits = (value.abs() * power_of_two(self.0 - exponent)).round_ties_even();
        // The leading digit carries into the exponent, and so does rounding up.
        let bits = f64::from((exponent - least) << self.0) + digits;
        sign | bits.min(self.infinity().into()) as u16
    }

    pub(crate) fn value(self, bits: u16) -> f64 {
        let magnitude = bits & !SIGN;
        let above_least = ((magnitude >> self.0).max(1)) - 1;
        let digits = f64::from(magnitude - (above_least << self.0));
        let value = match magnitude.cmp(&self.infinity()) {
            std::cmp::Ordering::Less => {
                digits * power_of_two(self.least_exponent() + i32::from(above_least) - self.0)
            }
            std::cmp::Ordering::Equal => f64::INFINITY,
            std::cmp::Ordering::Greater => f64::NAN,
        };
        value.copysign(if bits & SIGN == 0 { 1.0 } else { -1.0 })
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_numbers() {
        let halves =
            [(1.0, 0x3c00), (-2.0, 0xc000), (65504.0, 0x7bff), (65520.0, 0x7c00), (1e300, 0x7c00), (6e-8, 1)];
        for (value, bits) in halves {
            assert_eq!(HALF.round(value), bits, "{value}");
        }
        for bits in (0..=u16::MAX).filter(|&bits| !BFLOAT.value(bits).is_nan()) {
            assert_eq!(BFLOAT.value(bits), f64::from(f32::from_bits(u32::from(bits) << 16)));
        }
    }

    #[test]
    fn every_number_comes_back_and_ties_go_to_even() {
        for format in [HALF, BFLOAT] {
            for bits in 0..format.infinity() - 1 {
                let middle = (format.value(bits) + format.value(bits + 1)) / 2.0;
                let rounded = [format.value(bits), middle.next_down(), middle, middle.next_up()]
                    .map(|it| format.round(it));
                assert_eq!(rounded, [bits, bits, bits + bits % 2, bits + 1]);
            }
        }
    }
}
