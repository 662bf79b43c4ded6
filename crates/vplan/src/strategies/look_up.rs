//! A load from a constant table of up to 256 entries, as shuffles of the table's bytes in registers.
//!
//! ```text
//! %x = load digits[%k]    =>    <%x> = pshufb <"0123456789abcdef">, <%k>
//! ```
//!
//! It touches no memory, so it needs no mask. Wider entries are looked up a byte at a time.

use itertools::Itertools;
use lanefold_analysis::Table;
use lanefold_ir::{BinaryOp, CastOp, Constant, Int, IntPredicate, Intrinsic, Type};
use lanefold_target::{Family, Features};

use super::instructions::{Instructions, slices};
use crate::outline::AccessRecipe;
use crate::recipe::Fusion;
use crate::{Emitter, LoopBuilder, Needs, RecipeId, RecipeKind, Site};

/// The bytes in the narrowest register, and in the part of any that `pshufb` picks from.
const ROW: usize = 16;

/// The processor's shuffle of bytes by a vector of indices.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shuffle {
    /// `pshufb` picks from 16 bytes, and gives zero for a negative index.
    Pshufb,
    /// `vpermb` and `vpermi2b` pick from one and two registers, and ignore the index's higher bits.
    Vpermb,
    /// `tbl` picks from up to four registers, and gives zero for an index beyond them.
    Tbl,
}

impl Shuffle {
    fn of(site: &Site<'_>) -> Option<Shuffle> {
        let declared = Instructions::of(site).filter(|_| site.outline.module.is_little_endian())?.declared;
        match declared.family() {
            Family::X86 if declared.has(Features::PERMUTE_BYTES) => Some(Shuffle::Vpermb),
            Family::X86 if declared.has(Features::BLEND) => Some(Shuffle::Pshufb),
            Family::Neon => Some(Shuffle::Tbl),
            _ => None,
        }
    }
}

pub(super) fn applies(recipe: &AccessRecipe, site: &Site<'_>) -> bool {
    let is_number = recipe.access.is_regular && !recipe.access.ty.is_ptr() && recipe.access.size <= 8;
    let is_constant = recipe.access.table.as_ref().is_some_and(|table| table.contents.is_some());
    is_constant && is_number && site.vf > 1 && site.vf.is_power_of_two() && Shuffle::of(site).is_some()
}

/// Whether the table is a set: longer than one shuffle takes, and with only two different entries.
pub(super) fn is_set(recipe: &AccessRecipe, site: &Site<'_>) -> bool {
    applies(recipe, site) && entries(recipe).len() > ROW && entries(recipe).into_iter().unique().count() == 2
}

pub(super) fn by_shuffles(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let entries = entries(recipe);
    let look_up = LookUp::new(recipe, builder);
    let ty = Type::int(8 * recipe.access.size);
    let emit = &mut builder.emit();
    let mut result = None;
    for shift in (0..8 * recipe.access.size).step_by(8) {
        let plane = entries.iter().map(|entry| (entry >> shift) as u8).collect_vec();
        if shift > 0 && plane.iter().all(|&byte| byte == 0) {
            continue;
        }
        let bytes = look_up.each_register(emit, |emit, index| look_up.bytes(emit, &plane, index));
        let wide = emit.resize(bytes, ty, false);
        let placed = if shift == 0 { wide } else { emit.binary_by(BinaryOp::Shl, wide, shift.into()) };
        result = Some(result.map_or(placed, |lower| emit.binary(BinaryOp::Or, lower, placed)));
    }
    define(recipe, builder, result.expect("an entry has a lowest byte"))
}

/// The index's low four bits pick a byte of a bitmap, and its high four a bit of that.
pub(super) fn by_bitmap(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let entries = entries(recipe);
    let outside = entries[entries.len() - 1];
    let inside = *entries.iter().find(|&&entry| entry != outside).expect("a set has two different entries");
    let mut bitmaps = [[0u8; ROW]; 2];
    for member in entries.iter().positions(|&entry| entry == inside) {
        bitmaps[member / 128][member % ROW] |= 1 << (member / ROW % 8);
    }
    let bits: [u8; ROW] = std::array::from_fn(|high| 1 << (high % 8));
    let look_up = LookUp::new(recipe, builder);
    let emit = &mut builder.emit();
    let found = look_up.each_register(emit, |emit, index| {
        let mut column = look_up.column(emit, &bitmaps[0], index);
        if bitmaps[1] != [0; ROW] {
            let flipped = emit.binary_by(BinaryOp::Xor, index, -128);
            let upper = look_up.column(emit, &bitmaps[1], flipped);
            column = emit.binary(BinaryOp::Or, column, upper);
        }
        let high = emit.binary_by(BinaryOp::LShr, index, 4);
        let bit = look_up.bytes(emit, &bits, high);
        emit.binary(BinaryOp::And, column, bit)
    });
    let is_outside = emit.icmp_with(IntPredicate::Eq, found, 0);
    let ty = Type::int(8 * recipe.access.size);
    let [outside, inside] = [outside, inside].map(|entry| emit.number(ty, entry.into()));
    let result = emit.select(is_outside, outside, inside);
    define(recipe, builder, result)
}

fn table(recipe: &AccessRecipe) -> &Table {
    recipe.access.table.as_ref().expect("the strategy applies")
}

/// The bits of each entry.
fn entries(recipe: &AccessRecipe) -> Vec<u64> {
    let contents = table(recipe).contents.as_ref().expect("the strategy applies");
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low));
    contents.chunks(recipe.access.size as usize).map(number).collect()
}

fn define(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>, bits: RecipeId) -> Needs {
    let ty = recipe.vector_type(builder);
    let result = builder.emit().reinterpret(bits, ty);
    builder.define(recipe.value, result);
    Needs::default()
}

/// The positions in the table that one vector of iterations reads.
struct LookUp {
    shuffle: Shuffle,
    vf: u32,
    /// The bytes in each of `registers`.
    lanes: u32,
    registers: Vec<RecipeId>,
}

impl LookUp {
    fn new(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) -> LookUp {
        let site = builder.site();
        let shuffle = Shuffle::of(&site).expect("the strategy applies");
        let instructions = Instructions::of(&site).expect("the strategy applies");
        let mut lanes = instructions.lanes(Type::I8).max(ROW as u32);
        if shuffle == Shuffle::Vpermb {
            // A wider register holds more of the table, though the loop has no use for its other lanes.
            let needed = (table(recipe).entries as u32).next_power_of_two() / 2;
            lanes = lanes.max(needed.min(instructions.bits() / 8));
        }
        let index = builder.vector(recipe.index.expect("a load from a table has an index"));
        let emit = &mut builder.emit();
        let mut position = emit.cast(CastOp::Trunc, index, Type::I8);
        if table(recipe).first != 0 {
            position = emit.binary_by(BinaryOp::Sub, position, table(recipe).first);
        }
        if site.vf < lanes {
            position = emit.shuffle(position, None, (0..lanes).map(|lane| lane.min(site.vf)));
        }
        // An idle lane may be poison, and LLVM does not say that the intrinsic keeps it from the others.
        let position = emit.freeze(position);
        LookUp { shuffle, vf: site.vf, lanes, registers: slices(emit, position, lanes) }
    }

    /// A vector of the bytes that `map` makes of each register of positions.
    fn each_register(
        &self,
        emit: &mut Emitter<'_>,
        map: impl Fn(&mut Emitter<'_>, RecipeId) -> RecipeId,
    ) -> RecipeId {
        let parts = self.registers.iter().map(|&index| map(emit, index)).collect_vec();
        match parts[..] {
            [part] => emit.shuffle(part, None, 0..self.vf),
            _ => emit.emit(RecipeKind::JoinParts, Type::I8.vector(self.vf), &parts),
        }
    }

    /// `table[index]`, in the lanes whose index lies in the table.
    fn bytes(&self, emit: &mut Emitter<'_>, table: &[u8], index: RecipeId) -> RecipeId {
        match self.shuffle {
            Shuffle::Tbl => self.tbl(emit, table, index),
            _ if table.len() <= ROW => self.pshufb(emit, table, index),
            Shuffle::Pshufb => self.by_rows(emit, table, index),
            Shuffle::Vpermb => self.vpermb(emit, table, index),
        }
    }

    /// `row[index % 16]`, or zero if the index is negative.
    fn column(&self, emit: &mut Emitter<'_>, row: &[u8; ROW], index: RecipeId) -> RecipeId {
        if self.shuffle != Shuffle::Tbl {
            return self.pshufb(emit, row, index);
        }
        let index = emit.binary_by(BinaryOp::And, index, 0x8f);
        self.tbl(emit, row, index)
    }

    /// Each row is kept as its `xor` with the one before. An index less the start of a later row is negative, so the
    /// `xor` of all shuffles is its own row. That reaches 128 entries, and the others are a second such table.
    fn by_rows(&self, emit: &mut Emitter<'_>, table: &[u8], index: RecipeId) -> RecipeId {
        let mut found = Vec::new();
        for (half, rows) in table.chunks(128).enumerate() {
            let index = if half == 0 { index } else { emit.binary_by(BinaryOp::Xor, index, -128) };
            let mut before = &[0; ROW][..];
            for (row, start) in rows.chunks(ROW).zip((0..).step_by(ROW)) {
                let change = row.iter().zip(before).map(|(a, b)| a ^ b).collect_vec();
                before = row;
                if change.iter().all(|&byte| byte == 0) {
                    continue;
                }
                let amount = emit.number(Type::I8, start);
                let within =
                    if start == 0 { index } else { emit.intrinsic(Intrinsic::SSubSat, &[index, amount]) };
                found.push(self.pshufb(emit, &change, within));
            }
        }
        let all = found.into_iter().reduce(|a, b| emit.binary(BinaryOp::Xor, a, b));
        all.unwrap_or_else(|| emit.number(Type::I8.vector(self.lanes), 0))
    }

    fn pshufb(&self, emit: &mut Emitter<'_>, row: &[u8], index: RecipeId) -> RecipeId {
        let name = match self.lanes {
            16 => "llvm.x86.ssse3.pshuf.b.128",
            32 => "llvm.x86.avx2.pshuf.b",
            _ => "llvm.x86.avx512.pshuf.b.512",
        };
        let row = self.constant(emit, |lane| row.get(lane % ROW));
        self.call(emit, Fusion::ByteShuffle, name, &[row, index])
    }

    /// A table that is too long for two registers is halved, and one bit of the index chooses a half.
    fn vpermb(&self, emit: &mut Emitter<'_>, table: &[u8], index: RecipeId) -> RecipeId {
        let lanes = self.lanes as usize;
        if let Ok(&byte) = table.iter().all_equal_value() {
            return emit.number(Type::I8.vector(self.lanes), byte.into());
        }
        if table.len() > 2 * lanes {
            let half = table.len().next_power_of_two() / 2;
            let [lower, upper] = [&table[..half], &table[half..]].map(|part| self.vpermb(emit, part, index));
            let bit = emit.binary_by(BinaryOp::And, index, half as i128);
            let is_lower = emit.icmp_with(IntPredicate::Eq, bit, 0);
            return emit.select(is_lower, lower, upper);
        }
        let [lower, upper] = [0, lanes].map(|start| self.constant(emit, |lane| table.get(start + lane)));
        let (name, operands) = if table.len() <= lanes {
            ("permvar", &[lower, index][..])
        } else {
            ("vpermi2var", &[lower, index, upper][..])
        };
        self.call(
            emit,
            Fusion::BytePermutation,
            &format!("llvm.x86.avx512.{name}.qi.{}", 8 * lanes),
            operands,
        )
    }

    fn tbl(&self, emit: &mut Emitter<'_>, table: &[u8], index: RecipeId) -> RecipeId {
        let mut found = Vec::new();
        for (part, start) in table.chunks(4 * ROW).zip((0..).step_by(4 * ROW)) {
            let mut operands =
                part.chunks(ROW).map(|row| self.constant(emit, |lane| row.get(lane))).collect_vec();
            let name = format!("llvm.aarch64.neon.tbl{}.v16i8", operands.len());
            operands.push(if start == 0 { index } else { emit.binary_by(BinaryOp::Sub, index, start) });
            found.push(self.call(emit, Fusion::ByteShuffle, &name, &operands));
        }
        found.into_iter().reduce(|a, b| emit.binary(BinaryOp::Or, a, b)).expect("a table has an entry")
    }

    /// A register of bytes, with zero where there is none.
    fn constant<'t>(&self, emit: &mut Emitter<'_>, byte: impl Fn(usize) -> Option<&'t u8>) -> RecipeId {
        let bytes = (0..self.lanes as usize).map(|lane| byte(lane).copied().unwrap_or(0));
        let lanes = bytes.map(|byte| Int::new(8, byte.into()).into());
        emit.plan.constant(Constant::Vector(lanes.collect()), Type::I8.vector(self.lanes))
    }

    fn call(&self, emit: &mut Emitter<'_>, fusion: Fusion, name: &str, operands: &[RecipeId]) -> RecipeId {
        let outer = emit.fusion.replace(fusion);
        let result = emit.call(name, Type::I8.vector(self.lanes), operands);
        emit.fusion = outer;
        result
    }
}
