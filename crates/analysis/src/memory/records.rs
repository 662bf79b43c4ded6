//! Guarded loads of the fields of a record, in a loop that touches some field of it in every iteration.
//!
//! ```text
//! %a = load p[4 * i + 3]                    %a = load p[4 * i + 3]
//! %r = load p[4 * i], if %a != 0     =>     %r = load p[4 * i]
//! ```
//!
//! All bytes between the first and the last of those certain accesses lie in their object. Only the first and the last
//! record may reach out of it, and a check shows that each of these two lies within one page.

use lanefold_ir::{Int, IntPredicate, Type};

use super::groups::{Group, Member};
use super::{MemoryAccess, Speculation};
use crate::{Body, Claim, Exprs, Iterations};

const PAGE: i128 = 4096;
/// The longest record, in bytes. A longer one crosses a page too often.
const MAX_RECORD: i128 = 32;

/// Lets all loads of `group` run in every iteration, if they are fields of one record and some need it.
pub(crate) fn read_whole_records(
    group: &Group,
    body: &Body,
    accesses: &mut [MemoryAccess],
    exprs: &mut Exprs,
    iterations: &mut Iterations,
) {
    let Some(line) = group.exact() else { return };
    let (low, high) = group.span();
    let is_certain = |member: &&Member| body[member.node].guard.is_none();
    let Some(certain) = group.members.iter().find(is_certain) else { return };
    let is_field = |member: &Member| {
        let access = &accesses[member.access];
        access.is_regular && access.stride.is_none_or(|stride| stride.abs() > access.size.into())
    };
    let is_held_back = |member: &Member| {
        !member.is_store && !is_certain(&member) && accesses[member.access].speculation == Speculation::Never
    };
    let is_record = high - low <= MAX_RECORD && group.members.iter().all(is_field);
    if !iterations.is_exact || !is_record || !group.members.iter().any(is_held_back) {
        return;
    }

    let bits = exprs.bits(line.start);
    let base = exprs.value(line.base, Type::int(bits));
    let origin = exprs.add(base, line.start);
    let first = exprs.offset(origin, low);
    let backedges = exprs.resize(iterations.backedges, bits);
    let travel = exprs.mul(line.step, backedges);
    let last = exprs.add(first, travel);
    let latest = exprs.int(Int::new(PAGE.ilog2(), PAGE - (high - low)));
    for record in [first, last] {
        let in_page = exprs.trunc(record, PAGE.ilog2());
        let fits = exprs.icmp(IntPredicate::Ule, in_page, latest);
        iterations.assume(exprs, Claim::WithinPage(body[certain.node].inst), fits);
    }
    let certain_align = i128::from(accesses[certain.access].align);
    for load in group.members.iter().filter(|member| !member.is_store) {
        let access = &mut accesses[load.access];
        access.speculation = Speculation::WithinRecord;
        // A guard may be all that keeps the load aligned.
        access.align =
            access.align.min(1 << ((load.offset - certain.offset) | certain_align).trailing_zeros());
    }
}
