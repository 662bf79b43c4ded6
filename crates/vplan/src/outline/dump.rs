//! An outline as text, one line for each recipe, and as a Graphviz graph of the values between them.

use std::fmt::{self, Write};

use itertools::Itertools;
use lanefold_analysis::{Address, Maps, MemoryAccess, Speculation};

use super::{
    AccessRecipe, CycleRecipe, Definition, Follower, InnerPhi, OpRecipe, Outline, OutlineId, OutlineRecipe,
    ValueId,
};
use crate::dump::{mnemonic, quoted};

impl Outline<'_> {
    /// One recipe, as the dump prints it.
    pub fn line(&self, id: OutlineId) -> String {
        use OutlineRecipe::*;
        let name = |value| self.name(value);
        match &self[id] {
            Widen(operation) => format!("WIDEN {}", self.operation_text(operation)),
            Replicate(operation) => format!("REPLICATE {}", self.operation_text(operation)),
            Call(operation) => format!("CALL {}", self.operation_text(operation)),
            WidenPhi(phi) => {
                format!("WIDEN-PHI {} = phi {}, {}", name(phi.value), name(phi.start), name(phi.backedge))
            }
            Splice(it) => {
                format!("SPLICE {} = {}, {}", name(it.result), name(it.phi.value), name(it.phi.backedge))
            }
            Access(it) => {
                format!("{} {}", if it.is_store() { "STORE" } else { "LOAD" }, self.access_text(it))
            }
            Interleave(group) => {
                let verb = if group.members[0].is_store() { "STORE" } else { "LOAD" };
                let members = group.members.iter().zip(&group.fields);
                let members = members.map(|(member, field)| {
                    let mask = member.mask.map(|mask| format!(" if {}", name(mask))).unwrap_or_default();
                    format!("{} as field {field}{mask}", name(member.value))
                });
                let records = self.base(&group.members[0].access);
                format!("INTERLEAVE-{verb} {}, of {} at {records}", members.format(", "), group.factor)
            }
            ExclusiveStores(group) => {
                format!(
                    "EXCLUSIVE-STORES {}",
                    group.stores.iter().map(|it| self.access_text(it)).format("; ")
                )
            }
            Forward(it) => format!(
                "FORWARD {} = {} from {} back if {}, else {}",
                name(it.result),
                name(it.stored),
                it.distance,
                name(it.mask),
                name(it.loaded)
            ),
            FinalStore(store) => format!("FINAL-STORE {}", self.access_text(store)),
            Compress(it) => {
                format!("COMPRESS {}, to {} if {}", name(it.value), self.base(&it.access), name(it.mask))
            }
            Expand(it) => {
                format!("EXPAND {} = from {} if {}", name(it.value), self.base(&it.access), name(it.mask))
            }
            Search(search) => format!("SEARCH leave if {}", name(search.leaves)),
            Reduction(fold) => self.cycle_text("REDUCTION", &fold.cycle, &keyword(fold.operator)),
            Scan(fold) => self.cycle_text("SCAN", &fold.cycle, &keyword(fold.operator)),
            SumOfSums(sum) => self.cycle_text("SUM-OF-SUMS", &sum.cycle, "add"),
            FindLast(cycle) => self.cycle_text("FIND-LAST", cycle, "select"),
            KeepLast(cycle) => self.cycle_text("KEEP-LAST", cycle, "select"),
            Composed(it) if it.maps == Maps::Affine => self.cycle_text("COMPOSED", &it.cycle, "A * x + b"),
            Composed(it) => self.cycle_text("COMPOSED", &it.cycle, "clamp(x + a)"),
            Linear(linear) => self.cycle_text("LINEAR-RECURRENCE", &linear.cycle, "a * x + b"),
            Counter(it) => {
                let phi = it.cycle.phi();
                format!(
                    "COUNTER {} = from {}, by {} if {}",
                    name(phi.value),
                    name(phi.start),
                    it.step,
                    name(it.mask)
                )
            }
            Extremum(it) => {
                let phi = it.cycle.phi();
                let followers =
                    it.cycle.phis[1..].iter().zip(&it.followers).map(|(phi, follower)| match follower {
                        Follower::Value(value) => format!("; {} = {}", name(phi.value), name(*value)),
                        Follower::Load { .. } => format!("; {} = a load", name(phi.value)),
                    });
                format!(
                    "EXTREMUM {} = {} of {}, from {}{}",
                    name(phi.value),
                    keyword(it.operator),
                    name(it.candidate),
                    name(phi.start),
                    followers.format("")
                )
            }
            Ordered(cycle) => self.cycle_text("ORDERED-REDUCTION", cycle, "in order"),
            Serial(cycle) => self.cycle_text("SERIAL", cycle, "lane by lane"),
            Idiom(idiom) => self.cycle_text_of("IDIOM", &idiom.cycle, idiom.name, &idiom.inputs),
            BeginLoop(inner) => {
                let header = self.module.display_block(self.function, self.analysis.body()[inner.id].header);
                let phis = inner.phis.iter().map(|InnerPhi { phi, is_uniform }| {
                    let kind = if *is_uniform { "uniform phi" } else { "phi" };
                    format!("{} = {kind} {}, {}", name(phi.value), name(phi.start), name(phi.backedge))
                });
                format!("BEGIN-LOOP {header} while {}", phis.format("; "))
            }
            EndLoop(_) => "END-LOOP".to_owned(),
        }
    }

    /// The outline as a Graphviz graph. An edge is a value, and is dashed if it goes to a later iteration.
    pub fn dot(&self) -> String {
        let mut dot = format!(
            "digraph Outline {{\n  graph [labelloc=t, fontname=monospace, label=\"{}\"]\n",
            quoted(&self.title())
        );
        dot.push_str("  node [shape=rect, fontname=monospace, fontsize=10]\n");
        for (id, recipe) in self.recipes() {
            _ = writeln!(dot, "  {id} [label=\"{}\"]", quoted(&self.line(id)));
            let style = if matches!(recipe, OutlineRecipe::WidenPhi(_)) { " [style=dashed]" } else { "" };
            for from in recipe.operands().into_iter().filter_map(|operand| self.producer(operand)).unique() {
                _ = writeln!(dot, "  {from} -> {id}{style}");
            }
        }
        dot + "}\n"
    }

    fn title(&self) -> String {
        let header = self.module.display_block(self.function, self.analysis.frame().header);
        format!("{header} in @{}", String::from_utf8_lossy(self.function.name()))
    }

    fn name(&self, value: ValueId) -> String {
        let data = &self.values[value];
        let name = match (&data.definition, data.inst) {
            (Definition::Constant(constant), _) => return self.module.display_constant(constant),
            (Definition::LiveIn(value), _) => return self.module.display_value(self.function, *value),
            (_, Some(inst)) => self.module.display_value(self.function, inst.into()),
            (_, None) => return format!("vp<%{}>", value.as_u32()),
        };
        match self.producer(value).map(|id| &self[id]) {
            Some(OutlineRecipe::WidenPhi(_)) => format!("previous<{name}>"),
            _ => name,
        }
    }

    fn operation_text(&self, operation: &OpRecipe) -> String {
        let operands = operation.operands.iter().map(|&operand| self.name(operand)).join(", ");
        let result = self.name(operation.result);
        let mask = self.mask_text(operation.mask);
        format!("{result} = {} {operands}{mask}", mnemonic(self.module, &operation.op))
    }

    fn mask_text(&self, mask: Option<ValueId>) -> String {
        mask.map(|mask| format!(" if {}", self.name(mask))).unwrap_or_default()
    }

    fn access_text(&self, recipe: &AccessRecipe) -> String {
        let access = &recipe.access;
        let pattern = match (recipe.address, access.stride) {
            (Some(address), _) => format!("at {}", self.name(address)),
            (_, Some(0)) => format!("uniform {}", self.base(access)),
            (_, Some(1..)) if access.is_consecutive() => format!("consecutive {}", self.base(access)),
            _ if access.is_consecutive() => format!("reversed {}", self.base(access)),
            (_, Some(bytes)) => format!("every {bytes} bytes of {}", self.base(access)),
            (_, None) => format!("strided {}", self.base(access)),
        };
        let mut steps = String::new();
        for &(id, step) in access.inner_steps() {
            let header = self.module.display_block(self.function, self.analysis.body()[id].header);
            match self.analysis.exprs().as_int(step) {
                Some(bytes) if bytes.is_zero() => {}
                Some(bytes) => _ = write!(steps, ", {:+} in {header}", bytes.signed()),
                None => _ = write!(steps, ", strided in {header}"),
            }
        }
        let ahead = if access.speculation == Speculation::WithinPage { ", ahead of an exit" } else { "" };
        let joint = if access.is_store { "," } else { " =" };
        format!("{}{joint} {pattern}{steps}{}{ahead}", self.name(recipe.value), self.mask_text(recipe.mask))
    }

    /// The pointer that an access's formula starts from, with its constant offset.
    fn base(&self, access: &MemoryAccess) -> String {
        let base = match &access.address {
            Address::Affine(formula) => formula.base,
            Address::Packed(packed) => packed.first.base,
            _ => None,
        };
        let base = base.map(|base| self.module.display_value(self.function, base)).unwrap_or_default();
        if access.offset == 0 { base } else { format!("{base}{:+}", access.offset) }
    }

    fn cycle_text(&self, title: &str, cycle: &CycleRecipe, how: &str) -> String {
        self.cycle_text_of(title, cycle, how, &cycle.inputs().unique().collect_vec())
    }

    fn cycle_text_of(&self, title: &str, cycle: &CycleRecipe, how: &str, inputs: &[ValueId]) -> String {
        let list =
            |values: &mut dyn Iterator<Item = ValueId>| values.map(|value| self.name(value)).join(", ");
        format!(
            "{title} {} = {how} of {}, from {}; next {}",
            list(&mut cycle.phis.iter().map(|phi| phi.value)),
            list(&mut inputs.iter().copied()),
            list(&mut cycle.phis.iter().map(|phi| phi.start)),
            list(&mut cycle.phis.iter().map(|phi| phi.backedge)),
        )
    }
}

fn keyword(operator: lanefold_analysis::Operator) -> String {
    format!("{operator:?}").to_lowercase()
}

impl fmt::Display for Outline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Outline '{}' {{", self.title())?;
        for (value, data) in self.values.iter().filter(|&(value, _)| self.is_used(value)) {
            match &data.definition {
                Definition::Invariant(operation) => {
                    writeln!(f, "  INVARIANT {}", self.operation_text(operation))?
                }
                Definition::Induction(formula) => {
                    let step = self.analysis.exprs().as_int(formula.step);
                    let step = step.map_or("an invariant".to_owned(), |step| step.signed().to_string());
                    writeln!(f, "  INDUCTION {} = by {step}", self.name(value))?;
                }
                _ => {}
            }
        }
        let mut depth = 1;
        for (id, recipe) in self.recipes() {
            depth -= usize::from(matches!(recipe, OutlineRecipe::EndLoop(_)));
            writeln!(f, "{}{}", "  ".repeat(depth), self.line(id))?;
            depth += usize::from(matches!(recipe, OutlineRecipe::BeginLoop(_)));
        }
        if !self.live_outs.is_empty() {
            writeln!(f, "  LIVE-OUT {}", self.live_outs.iter().map(|&value| self.name(value)).format(", "))?;
        }
        writeln!(f, "}}")
    }
}
