//! Loads from a table: an object of known size, at an index that depends on data.

use std::sync::Arc;

use lanefold_ir::{Constant, Flags, GepStep, Module, Op, Value};

use super::{Address, MemoryAccess};
use crate::scope::Scope;
use crate::{Aliasing, Body, Operand};

/// The most `getelementptr`s that an address is followed through.
const MAX_DEPTH: usize = 4;
/// The most entries that are listed: as many as a byte can tell apart.
const MAX_LISTED: u64 = 256;

/// The entries that a load may read. Any other index is out of its reach, or outside the object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Table {
    /// The index, which is as wide as a pointer.
    pub index: Operand,
    /// The index of the first entry.
    pub first: i128,
    /// The number of entries, at least one.
    pub entries: u64,
    /// A pointer into the object.
    pub base: Value,
    /// The bytes from there to the first entry.
    pub offset: i128,
    /// The bytes from one entry to the next.
    pub scale: u64,
    /// The bytes that the load reads of each entry in turn, if the table is a constant of at most 256 entries.
    pub contents: Option<Arc<[u8]>>,
    /// A power of two that divides the address of every entry.
    pub(crate) align: u32,
}

impl Table {
    pub(crate) fn of(
        scope: Scope<'_>,
        body: &Body,
        aliasing: &Aliasing<'_>,
        load: &MemoryAccess,
    ) -> Option<Table> {
        if load.is_store || !matches!(load.address, Address::Unknown) || load.listing.is_some() {
            return None;
        }
        let Scope { module, function, .. } = scope;
        let (base, offset, index, scale) = indexed(scope, body, *body[load.node].operands.last()?)?;
        if body.type_of(function, index).int_bits()? != module.pointer_bits() {
            return None;
        }
        let object = aliasing.readable(base)?;
        let reach = body.interval(function, index);
        let step = i128::from(scale);
        let first = reach.low.max(-(offset - i128::from(object.start)).div_euclid(step));
        let last = reach.high.min((i128::from(object.end) - i128::from(load.size) - offset).div_euclid(step));
        // An index beyond the known bytes is valid if the object goes on, as it may after a `dereferenceable` argument's.
        let has_exact_size = match function.as_constant(base) {
            Some(&Constant::Address(global, _)) => module[global].has_exact_size(),
            _ => !matches!(base, Value::Arg(_)),
        };
        if !has_exact_size && (first, last) != (reach.low, reach.high) {
            return None;
        }
        let entries = u64::try_from(last - first + 1).ok().filter(|&entries| entries > 0)?;
        let offset = offset + first * step;
        let align = 1 << (offset | step | i128::from(aliasing.alignment(base))).trailing_zeros();
        let table = Table { index, first, entries, base, offset, scale, contents: None, align };
        let contents = function.as_constant(base).and_then(|base| table.read(module, base, load.size));
        Some(Table { contents, ..table })
    }

    fn read(&self, module: &Module, base: &Constant, size: u32) -> Option<Arc<[u8]>> {
        let (bytes, start) = match *base {
            _ if self.entries > MAX_LISTED => return None,
            Constant::Table(ref bytes) => (bytes.to_vec(), 0),
            Constant::Address(global, start) if module[global].is_constant => {
                (module.initializer(global)?, start)
            }
            _ => return None,
        };
        let first = usize::try_from(self.offset + i128::from(start)).ok()?;
        let mut contents = Vec::new();
        for entry in 0..self.entries {
            contents.extend(bytes.get(first + (entry * self.scale) as usize..)?.get(..size as usize)?);
        }
        Some(contents.into())
    }
}

/// An address as `base + offset + index * scale`, where the product does not wrap.
fn indexed(scope: Scope<'_>, body: &Body, mut address: Operand) -> Option<(Value, i128, Operand, u64)> {
    let function = scope.function;
    let mut offset = 0;
    let mut scaled = None;
    for _ in 0..=MAX_DEPTH {
        if let Operand::Outside(base) = address {
            let (index, scale) = scaled?;
            return Some((base, offset, index, scale));
        }
        let node = body.def(address).filter(|node| node.formula.is_none())?;
        let Op::Gep(gep) = &node.op else { return None };
        for (step, &index) in gep.steps.iter().zip(&node.operands[1..]) {
            match (*step, body.as_int(function, index)) {
                (GepStep::Field(bytes), _) => offset += i128::from(bytes),
                (GepStep::Scale(bytes), Some(int)) => {
                    offset += i128::from(i32::try_from(int.signed()).ok()?) * i128::from(bytes);
                }
                (GepStep::Scale(bytes), None) => {
                    let scale = Some(bytes).filter(|&scale| scale > 0)?;
                    let reach = body.interval(function, index).signed_bits() + scale.ilog2() + 1;
                    let may_wrap = scale > 1
                        && reach >= scope.module.pointer_bits()
                        && !node.flags.intersects(Flags::INBOUNDS | Flags::NUSW);
                    if may_wrap || scaled.replace((index, scale)).is_some() {
                        return None;
                    }
                }
            }
        }
        i32::try_from(offset).ok()?;
        address = node.operands[0];
    }
    None
}
