//! Outlines, the choice of strategies, and plans, on small loops.

mod choices;
mod outlines;
mod passes;

use lanefold_analysis::{FunctionInfo, LoopAnalysis, Permissions};
use lanefold_ir::{Function, Module};
use lanefold_target::Target;
use lanefold_vplan::outline::Outline;
use lanefold_vplan::{PASSES, Plan, PlanOptions, Uf, Vf};

/// A canonical loop over `%i`, in which `%x` is `in[i]` and `%to` is the address of `out[i]`.
struct Kernel {
    module: Module,
    function: Function,
    analysis: LoopAnalysis,
}

impl Kernel {
    /// `phis` and `body` name the last block `%latch`.
    fn new(phis: &str, body: &str) -> Kernel {
        let module = Module::parse(format!(
            "define void @f(ptr noalias %out, ptr noalias %in, ptr noalias %other, i32 %k, i64 %n) {{
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  {phis}
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  %x = load i32, ptr %from
  {body}
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}}"
        ))
        .unwrap();
        let function = module[module.functions().next().unwrap()].clone();
        let info = FunctionInfo::new(&function);
        let id = info.loops.loops().next().unwrap();
        let analysis = LoopAnalysis::new(&module, &function, &info, id, Permissions::empty()).unwrap();
        Kernel { module, function, analysis }
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(&self.module, &self.function, &self.analysis).unwrap()
    }

    /// The plan after the passes up to `last`, each of which must leave it valid.
    fn plan(&self, target: &str, options: PlanOptions, last: &str) -> Plan {
        let target = Target::named(target).unwrap();
        let mut plan = Plan::build(&self.module, &self.function, &self.analysis, &target, options).unwrap();
        let count = lanefold_vplan::pass_names().iter().position(|&name| name == last).unwrap();
        for pass in &PASSES[..count] {
            pass.run(&mut plan, &target);
            plan.verify().unwrap();
        }
        plan
    }

    fn dump(&self, plan: &Plan) -> String {
        plan.dump(&self.module, &self.function).to_string()
    }
}

fn shape(vf: u32, uf: u32) -> PlanOptions {
    PlanOptions::new(Vf::new(vf).unwrap(), Uf::new(uf).unwrap())
}

fn prefix_sum() -> Kernel {
    Kernel::new("%s = phi i32 [ 0, %entry ], [ %t, %latch ]", "%t = add i32 %s, %x\n store i32 %t, ptr %to")
}

fn difference() -> Kernel {
    Kernel::new(
        "%old = phi i32 [ 7, %entry ], [ %x, %latch ]",
        "%d = sub i32 %x, %old\n store i32 %d, ptr %to",
    )
}

/// `if (in[i] > k) { then }`, and then `after`.
fn guarded(phis: &str, then: &str, after: &str) -> Kernel {
    let branch = "%c = icmp sgt i32 %x, %k\n br i1 %c, label %then, label %join";
    Kernel::new(phis, &format!("{branch}\nthen:\n {then}\n br label %join\njoin:\n {after}"))
}
