//! Which accesses of a loop can never touch the same memory, whatever their offsets.
//!
//! Every answer holds between any two iterations. Accesses fall into classes, so that a client compares classes
//! and never all pairs of accesses. Two reads may be reported apart though they overlap: that is no dependence.

mod objects;

use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};
use itertools::Itertools;
use lanefold_ir::{Block, Constant, Function, Inst, MetaId, Module, Op, Partition, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{FunctionInfo, Loop};
pub(crate) use objects::{Escapes, sources};
use objects::{Object, Objects};

/// The accesses about which the same is known.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AliasClass(u32);
entity_impl!(AliasClass, "class");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Facts {
    objects: Objects,
    tbaa: Option<MetaId>,
    scopes: Option<MetaId>,
    noalias: Option<MetaId>,
    partition: Option<Partition>,
}

impl Facts {
    /// Whether each of its objects is known to differ from every other such object.
    fn is_identified(&self) -> bool {
        self.objects
            .iter()
            .all(|object| matches!(object, Object::Constant | Object::Global(_) | Object::Local(_)))
    }
}

/// Alias analysis for one loop.
#[derive(Debug)]
pub struct Aliasing<'a> {
    module: &'a Module,
    function: &'a Function,
    info: &'a FunctionInfo,
    header: Block,
    /// The scopes that begin anew in each iteration, and so say nothing about two.
    short_scopes: FxHashSet<MetaId>,
    classes: PrimaryMap<AliasClass, Facts>,
    ids: FxHashMap<Facts, AliasClass>,
    /// For each object, the classes that may point into it and into nothing unidentified.
    identified: FxHashMap<Object, Vec<AliasClass>>,
    /// The other classes.
    unidentified: Vec<AliasClass>,
}

impl<'a> Aliasing<'a> {
    /// Prepares to answer for the accesses of a loop.
    pub fn new(module: &'a Module, function: &'a Function, info: &'a FunctionInfo, id: Loop) -> Aliasing<'a> {
        let insts = info.loops.blocks(id).iter().flat_map(|&block| function.insts(block));
        let declared = insts.filter_map(|inst| module.declared_scopes(&function[inst]));
        let short_scopes = declared.flat_map(|list| module.scopes(list)).map(|scope| scope.id).collect();
        Aliasing { short_scopes, ..Aliasing::in_block(module, function, info, info.loops.header(id)) }
    }

    /// Prepares to answer for accesses that follow each other in one block, with no call between them.
    pub fn in_block(
        module: &'a Module,
        function: &'a Function,
        info: &'a FunctionInfo,
        block: Block,
    ) -> Aliasing<'a> {
        Aliasing {
            module,
            function,
            info,
            header: block,
            short_scopes: FxHashSet::default(),
            classes: PrimaryMap::new(),
            ids: FxHashMap::default(),
            identified: FxHashMap::default(),
            unidentified: Vec::new(),
        }
    }

    /// The class of a load or store when it goes through `address`.
    pub fn class(&mut self, access: Inst, address: Value) -> AliasClass {
        let meta = &self.function[access].meta;
        let objects = objects::underlying(self.module, self.function, address);
        let loops = &self.info.loops;
        let covers_the_loop =
            |it: &Partition| loops.with_header(it.header).is_some_and(|id| loops.contains(id, self.header));
        let partition = self.function.partition(access).filter(covers_the_loop);
        let facts = Facts {
            objects,
            tbaa: meta.tbaa(),
            scopes: meta.alias_scope(),
            noalias: meta.noalias(),
            partition,
        };
        if let Some(&class) = self.ids.get(&facts) {
            return class;
        }
        let class = self.classes.push(facts.clone());
        if facts.is_identified() {
            for &object in &facts.objects {
                self.identified.entry(object).or_default().push(class);
            }
        } else {
            self.unidentified.push(class);
        }
        self.ids.insert(facts, class);
        class
    }

    /// The classes so far that may alias `class`, some perhaps twice. Those of other identified objects cost no time.
    pub(crate) fn aliases(&self, class: AliasClass) -> Vec<AliasClass> {
        let facts = &self.classes[class];
        let mut candidates: Vec<_> = if facts.is_identified() {
            let sharing = facts.objects.iter().flat_map(|object| &self.identified[object]);
            sharing.chain(&self.unidentified).copied().collect()
        } else {
            self.classes.keys().collect()
        };
        candidates.retain(|&other| self.may_alias(class, other));
        candidates
    }

    /// Whether a write in one class may touch the same memory as an access in the other.
    pub fn may_alias(&self, a: AliasClass, b: AliasClass) -> bool {
        let a = &self.classes[a];
        let b = &self.classes[b];
        a.objects.iter().any(|&x| b.objects.iter().any(|&y| self.may_be_same(x, y)))
            && a.tbaa.zip(b.tbaa).is_none_or(|(x, y)| self.module.tbaa_may_alias(x, y))
            && !are_checked_apart(a, b)
            && !self.scopes_exclude(a, b)
            && !self.scopes_exclude(b, a)
    }

    /// Whether nothing but `restrict` or their types keeps two classes apart, so that a caller could pass one array for both.
    pub fn are_only_promised_apart(&self, a: AliasClass, b: AliasClass) -> bool {
        let unpromised = |object| match object {
            Object::Local(Value::Arg(_)) => Object::Caller,
            _ => object,
        };
        let x = &self.classes[a];
        let y = &self.classes[b];
        let mut pairs = x.objects.iter().cartesian_product(&y.objects);
        !self.may_alias(a, b)
            && !are_checked_apart(x, y)
            && pairs.any(|(&x, &y)| self.may_be_same(unpromised(x), unpromised(y)))
    }

    /// The offsets from `base` of the bytes that can be read throughout the loop.
    pub fn readable(&self, base: Value) -> Option<Range<i64>> {
        let (size, offset) = match base {
            Value::Arg(arg) => (self.function[arg].dereferenceable, 0),
            Value::Const(id) => match &self.function[id] {
                &Constant::Address(global, offset) if self.module[global].is_distinct => {
                    (self.module[global].size?, offset)
                }
                Constant::Table(bytes) => (bytes.len() as u64, 0),
                _ => return None,
            },
            Value::Inst(inst) => {
                let Op::Alloca(ty, _) = self.function[inst].op else { return None };
                let count = self.function.as_int(*self.function[inst].operands.first()?)?.unsigned();
                (self.module.alloc_size(ty)?.checked_mul(count.try_into().ok()?)?, 0)
            }
        };
        let size = i64::try_from(size).ok().filter(|&size| size > 0)?;
        Some(offset.checked_neg()?..size.checked_sub(offset)?)
    }

    /// A power of two that divides the address `base`.
    pub fn alignment(&self, base: Value) -> u32 {
        let align =
            match (base, self.function.as_constant(base), self.function.def(base).map(|data| &data.op)) {
                (Value::Arg(arg), ..) => self.function[arg].align,
                (_, Some(&Constant::Address(global, offset)), _) => {
                    self.module[global].align.min(1 << offset.trailing_zeros().min(31))
                }
                (.., Some(&Op::Alloca(_, align))) => align,
                _ => 1,
            };
        align.max(1)
    }

    fn may_be_same(&self, a: Object, b: Object) -> bool {
        use Object::*;
        match (a.min(b), a.max(b)) {
            (Constant, _) | (Global(_), Local(_)) | (Local(_), Caller) => false,
            (Global(_), Global(_)) | (Local(_), Local(_)) => a == b,
            (Local(pointer), Indirect) => self
                .info
                .escapes
                .get_or_init(|| Escapes::new(self.module, self.function))
                .has_escaped(pointer),
            _ => true,
        }
    }

    /// Whether, in some domain, `b` is declared apart from every scope that `a` is in.
    fn scopes_exclude(&self, a: &Facts, b: &Facts) -> bool {
        let Some((scopes, apart)) = a.scopes.zip(b.noalias) else { return false };
        let scopes = self.module.scopes(scopes);
        let apart = self.module.scopes(apart);
        let is_apart = |id| !self.short_scopes.contains(&id) && apart.iter().any(|scope| scope.id == id);
        scopes.iter().any(|one| scopes.iter().all(|scope| scope.domain != one.domain || is_apart(scope.id)))
    }
}

fn are_checked_apart(a: &Facts, b: &Facts) -> bool {
    a.partition.zip(b.partition).is_some_and(|(a, b)| a.header == b.header && a.number != b.number)
}
