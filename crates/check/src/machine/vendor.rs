//! The intrinsics of x86 and AArch64 that lanefold calls, as the vendors' manuals define their instructions.
//! LLVM does not say how poison passes through them, so any at all spoils the whole result.

use itertools::Itertools;

use super::Machine;
use crate::lane::{Lane, mask, signed};
use crate::program::Step;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vendor {
    /// `psadbw`: `[a, b]`.
    Distances,
    /// `vpdpbusd`, `sdot` and `udot`: `[sums, a, b]`, with whether each factor is signed.
    Dot(bool, bool),
    /// `pmaddwd`: `[a, b]`.
    Pairs,
    /// `pmulhw` and `pmulhuw`: `[a, b]`, with whether they are signed.
    HighProduct(bool),
    /// `vpcompress`: `[data, rest, mask]`.
    Compress,
    /// `pshufb`: `[table, indices]`.
    ShuffleRows,
    /// `vpermb` and `vpermi2b`: `[table, indices]`, and the table's second half if it has one.
    Permute,
    /// `tbl`: the table's registers, and then the indices.
    Table,
}

impl Vendor {
    /// The instruction of this intrinsic, if the step's operands fit it.
    pub(crate) fn named(name: &str, step: &Step) -> Option<Vendor> {
        let vendor = match name.strip_prefix("llvm.")?.split('.').collect_vec()[..] {
            ["x86", "sse2" | "avx2" | "avx512", "psad", "bw", ..] => Vendor::Distances,
            ["x86", "sse2" | "avx2", "pmadd", "wd"] | ["x86", "avx512", "pmaddw", "d", "512"] => {
                Vendor::Pairs
            }
            ["x86", "sse2" | "avx2" | "avx512", name @ ("pmulh" | "pmulhu"), "w", ..] => {
                Vendor::HighProduct(name == "pmulh")
            }
            ["x86", "avx512", "vpdpbusd", _] => Vendor::Dot(false, true),
            ["aarch64", "neon", "sdot", ..] => Vendor::Dot(true, true),
            ["aarch64", "neon", "udot", ..] => Vendor::Dot(false, false),
            ["x86", "avx512", "mask", "compress", _] => Vendor::Compress,
            ["x86", "ssse3" | "avx2" | "avx512", "pshuf", "b", ..] => Vendor::ShuffleRows,
            ["x86", "avx512", "permvar" | "vpermi2var", "qi", _] => Vendor::Permute,
            ["aarch64", "neon", "tbl1" | "tbl2" | "tbl3" | "tbl4", "v16i8"] => Vendor::Table,
            _ => return None,
        };
        let result = step.result;
        let sizes = step.operands.iter().map(|slot| slot.lanes * slot.width).collect_vec();
        let size = result.lanes * result.width;
        let fits = match vendor {
            Vendor::Distances => result.width == 64 && sizes == [size; 2],
            Vendor::Dot(..) => result.width == 32 && sizes == [size; 3],
            Vendor::Pairs => {
                result.width == 32 && sizes == [size; 2] && step.operands.iter().all(|slot| slot.width == 16)
            }
            Vendor::HighProduct(_) => {
                result.width == 16 && sizes == [size; 2] && step.operands.iter().all(|slot| slot.width == 16)
            }
            Vendor::Compress => sizes == [size, size, result.lanes],
            Vendor::ShuffleRows | Vendor::Permute | Vendor::Table => {
                let are_bytes =
                    step.operands.iter().all(|slot| slot.width == 8 && slot.lanes == result.lanes);
                result.width == 8 && result.lanes.is_multiple_of(16) && sizes.len() >= 2 && are_bytes
            }
        };
        let has_whole_bytes = step.operands.iter().take(2).all(|slot| slot.width.is_multiple_of(8));
        (fits && has_whole_bytes).then_some(vendor)
    }
}

impl Machine<'_, '_> {
    pub(super) fn vendor(&mut self, vendor: Vendor, step: &Step) {
        let results = match vendor {
            Vendor::Distances => {
                let [a, b] = [0, 1].map(|operand| self.bytes_of(step, operand, false));
                let distances = a.iter().zip(b).map(|(a, b)| a.abs_diff(b)).collect_vec();
                distances.chunks(8).map(|group| Lane::new(group.iter().sum())).collect_vec()
            }
            Vendor::Dot(is_a_signed, is_b_signed) => {
                let a = self.bytes_of(step, 1, is_a_signed);
                let b = self.bytes_of(step, 2, is_b_signed);
                let products = a.iter().zip(b).map(|(a, b)| a * b).collect_vec();
                let sums = products.chunks(4).zip(self.lanes(step, 0));
                let sums = sums.map(|(group, sum)| sum.bits.wrapping_add_signed(group.iter().sum()));
                sums.map(|sum| Lane::new(sum & mask(32))).collect_vec()
            }
            Vendor::Pairs => {
                let pairs = self.lanes(step, 0).into_iter().zip(self.lanes(step, 1));
                let products = pairs.map(|(a, b)| signed(a.bits, 16) * signed(b.bits, 16)).collect_vec();
                products.chunks(2).map(|pair| Lane::new((pair[0] + pair[1]) as u128 & mask(32))).collect_vec()
            }
            Vendor::HighProduct(is_signed) => {
                let number = |lane: Lane| if is_signed { signed(lane.bits, 16) } else { lane.bits as i128 };
                let pairs = self.lanes(step, 0).into_iter().zip(self.lanes(step, 1));
                pairs
                    .map(|(a, b)| Lane::new(((number(a) * number(b)) >> 16) as u128 & mask(16)))
                    .collect_vec()
            }
            Vendor::Compress => {
                let lanes = self.lanes(step, 0).into_iter().zip(self.lanes(step, 2));
                let mut kept = lanes.filter(|(_, on)| on.bits != 0).map(|(lane, _)| lane).collect_vec();
                kept.extend(self.lanes(step, 1).into_iter().skip(kept.len()));
                kept
            }
            Vendor::ShuffleRows | Vendor::Permute | Vendor::Table => {
                let mut operands = (0..step.arity).map(|at| self.lanes(step, at)).collect_vec();
                let indices = operands.remove(if vendor == Vendor::Table { operands.len() - 1 } else { 1 });
                let table = operands.concat();
                let entry = |(lane, index): (usize, Lane)| match (vendor, index.bits as usize) {
                    (Vendor::ShuffleRows, 128..) => None,
                    (Vendor::ShuffleRows, index) => table.get(lane / 16 * 16 + index % 16),
                    (Vendor::Permute, index) => table.get(index % table.len()),
                    (_, index) => table.get(index),
                };
                indices.into_iter().enumerate().map(|it| entry(it).copied().unwrap_or(Lane::new(0))).collect()
            }
        };
        let is_poison = (0..step.arity).flat_map(|at| self.lanes(step, at)).any(|lane| lane.is_poison());
        for (lane, value) in (0..step.result.lanes).zip(results) {
            self.set(step, lane, value.poison_if(is_poison));
        }
    }

    /// An operand's bytes as numbers, the lowest first.
    fn bytes_of(&self, step: &Step, operand: usize, is_signed: bool) -> Vec<i128> {
        let size = step.operands[operand].width as usize / 8;
        let bytes =
            self.lanes(step, operand).into_iter().flat_map(|it| it.bits.to_le_bytes().into_iter().take(size));
        bytes.map(|byte| if is_signed { byte.cast_signed().into() } else { byte.into() }).collect()
    }
}
