//! Gives loops the one shape that the vectorizer reads:
//!
//! - a *preheader*, the only way in, which ends in a plain jump;
//! - one *latch* with one backedge, which lies in no inner loop;
//! - *dedicated exits*, which only the loop branches to;
//! - *closed values*: outside the loop, only phis of its exits use what it computes.
//!
//! ```text
//! entry: br %c, loop, done          entry:          br %c, loop.preheader, done
//!                                   loop.preheader: br loop
//! loop:  %x = ...                   loop:           %x = ...
//!        br %d, loop, done                          br %d, loop, done.exit
//!                                   done.exit:      %x.out = phi [%x, loop]
//! done:  phi [0, entry], [%x, loop] done:           phi [0, entry], [%x.out, done.exit]
//! ```
//!
//! Only blocks and phis are added, so every id keeps its meaning and a header stays a header.

mod close;
mod shape;

use cranelift_entity::SecondaryMap;
use lanefold_analysis::{FunctionInfo, Loop, LoopForest};
use lanefold_ir::{Block, Function, Inst, Op};
use rustc_hash::FxHashSet;

use crate::edges;

/// Why a loop cannot be made canonical.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CanonicalizeError {
    /// An edge into the header or out of the loop belongs to a terminator that cannot be redirected.
    #[error("an indirect branch enters, repeats or leaves the loop")]
    IndirectEdge {
        /// The block that ends in the `indirectbr`, `callbr` or the like.
        from: Block,
    },
    /// The header or an exit is an exception pad, before which no block can stand.
    #[error("an exception enters, repeats or leaves the loop")]
    ExceptionEdge {
        /// The pad.
        to: Block,
    },
    /// The loop computes a token, which no phi can carry out of it.
    #[error("the loop computes a token")]
    Token {
        /// The instruction that gives the token.
        inst: Inst,
    },
}

/// Gives one loop a preheader, one latch, dedicated exits, and an exit phi for every value that leaves it.
/// Returns whether anything changed, in which case `info` is out of date: the header's id finds the loop again.
///
/// # Errors
///
/// If an edge into the header or out of the loop cannot be split, or the loop computes a token. The function
/// is then unchanged.
pub fn canonicalize_loop(
    function: &mut Function,
    info: &FunctionInfo,
    l: Loop,
) -> Result<bool, CanonicalizeError> {
    check(function, info, l)?;
    Ok(canonicalize(function, info, &[info.loops.header(l)]).is_some())
}

/// Does [`canonicalize_loop`] to every loop that allows it, and returns whether anything changed.
pub fn canonicalize_loops(function: &mut Function) -> bool {
    let info = FunctionInfo::new(function);
    let allowed = info.loops.loops().filter(|&l| check(function, &info, l).is_ok());
    let headers: Vec<Block> = allowed.map(|l| info.loops.header(l)).collect();
    canonicalize(function, &info, &headers).is_some()
}

/// Does [`canonicalize_loop`] to the loops at `headers` and brings `info` up to date. Returns the headers of
/// those that allowed it.
pub fn canonicalize_loops_at(
    function: &mut Function,
    info: &mut FunctionInfo,
    headers: &[Block],
) -> Vec<Block> {
    let allows =
        |&header: &Block| info.loops.with_header(header).is_some_and(|l| check(function, info, l).is_ok());
    let headers: Vec<Block> = headers.iter().copied().filter(allows).collect();
    if !headers.is_empty()
        && let Some(redone) = canonicalize(function, info, &headers)
    {
        *info = redone;
    }
    headers
}

fn check(function: &Function, info: &FunctionInfo, l: Loop) -> Result<(), CanonicalizeError> {
    let header = info.loops.header(l);
    let inward = info.cfg.predecessors(header).iter().map(|&from| (from, header));
    for (from, to) in inward.chain(info.loops.exits(l).iter().copied()) {
        if edges::is_pad(function, to) {
            return Err(CanonicalizeError::ExceptionEdge { to });
        }
        if !edges::can_redirect(function, from) {
            return Err(CanonicalizeError::IndirectEdge { from });
        }
    }
    let mut insts = info.loops.blocks(l).iter().flat_map(|&block| function.insts(block));
    let token = insts.find(|&inst| matches!(&function[inst].op, Op::Opaque(opaque) if opaque.gives_token));
    token.map_or(Ok(()), |inst| Err(CanonicalizeError::Token { inst }))
}

/// Gives the analyses anew, if anything changed. Each step treats all the loops at once, so the analyses are redone twice at most.
fn canonicalize(function: &mut Function, info: &FunctionInfo, headers: &[Block]) -> Option<FunctionInfo> {
    let chosen = Chosen::new(&info.loops, headers);
    let has_new_entries = shape::split_header_edges(function, info, &chosen);
    // That changed only the edges into these headers, which the next step needs to know of only if one is an exit.
    let mut exits = chosen.loops.iter().flat_map(|&l| info.loops.exits(l));
    let is_stale = has_new_entries && exits.any(|&(_, exit)| info.loops.with_header(exit).is_some());
    let has_new_exits = if is_stale {
        let info = FunctionInfo::new(function);
        shape::split_exit_edges(function, &info, &Chosen::new(&info.loops, headers))
    } else {
        shape::split_exit_edges(function, info, &chosen)
    };
    let redone = (has_new_entries || has_new_exits).then(|| FunctionInfo::new(function));
    let info = redone.as_ref().unwrap_or(info);
    let has_new_phis = close::close_values(function, info, &Chosen::new(&info.loops, headers));
    // Phis leave the control flow as it is, and nothing else has been asked of fresh analyses yet.
    redone.or_else(|| has_new_phis.then(|| FunctionInfo::new(function)))
}

/// The loops being made canonical.
struct Chosen<'a> {
    forest: &'a LoopForest,
    loops: Vec<Loop>,
    /// By header, the innermost chosen loop that is that loop or holds it.
    nearest: SecondaryMap<Block, Option<Loop>>,
}

impl<'a> Chosen<'a> {
    fn new(forest: &'a LoopForest, headers: &[Block]) -> Chosen<'a> {
        let loops: Vec<Loop> = headers.iter().filter_map(|&header| forest.with_header(header)).collect();
        let chosen: FxHashSet<Loop> = loops.iter().copied().collect();
        let mut nearest = SecondaryMap::new();
        let mut pending: Vec<(Loop, Loop)> = loops.iter().map(|&l| (l, l)).collect();
        while let Some((l, owner)) = pending.pop() {
            nearest[forest.header(l)] = Some(owner);
            let children = forest.children(l).iter().filter(|child| !chosen.contains(child));
            pending.extend(children.map(|&child| (child, owner)));
        }
        Chosen { forest, loops, nearest }
    }

    /// The innermost chosen loop that holds `from`, if it does not hold `to`.
    fn left(&self, from: Block, to: Block) -> Option<Loop> {
        self.nearest[self.forest.header(self.forest.innermost(from)?)]
            .filter(|&l| !self.forest.contains(l, to))
    }
}
