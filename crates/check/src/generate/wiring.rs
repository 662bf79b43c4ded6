//! Single-block loops of a few phis and instructions, wired at random.

use itertools::Itertools;

use super::features::Features;
use super::genome::Genome;

pub(super) fn render(genome: &Genome, _: Features) -> String {
    let mut frame = genome.frame;
    let phis = frame.pick(&[1, 1, 2, 2, 3]);
    let mut values = (0..phis).map(|phi| format!("%r{phi}")).collect_vec();
    let mut code = String::new();
    // The frame stands in when shrinking has removed every gene.
    let genes = if genome.genes.is_empty() { &[frame][..] } else { &genome.genes };
    for (k, mut dice) in genes.iter().copied().enumerate() {
        code += &if dice.chance(65) {
            let x = &values[dice.below(values.len())];
            let y = values.get(dice.below(values.len() + 3)).map_or("3", String::as_str);
            format!("  %v{k} = {} i32 {x}, {y}\n", dice.pick(&["add", "xor", "mul", "sub"]))
        } else {
            format!(
                "  %p{k} = getelementptr [7 x i32], ptr %a, i64 %i, i64 {k}\n  %v{k} = load i32, ptr %p{k}, align 4\n"
            )
        };
        values.push(format!("%v{k}"));
    }
    let mut header = String::new();
    for phi in 0..phis {
        // Another phi is a rarer previous value than an instruction.
        let previous = if frame.chance(15) { frame.below(phis) } else { phis + frame.below(genes.len()) };
        header += &format!("  %r{phi} = phi i32 [ {phi}, %entry ], [ {}, %loop ]\n", values[previous]);
    }
    let mut exit = format!("  %sum0 = add i32 {}, 0\n", values[0]);
    for (k, value) in values.iter().enumerate().skip(1) {
        exit +=
            &format!("  %scaled{k} = mul i32 %sum{}, 31\n  %sum{k} = add i32 %scaled{k}, {value}\n", k - 1);
    }
    let last = values.len() - 1;
    format!(
        "define i32 @f(i64 %n, ptr noalias %a) {{
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
{header}{code}  %i.next = add nuw nsw i64 %i, 1
  %again = icmp slt i64 %i.next, %n
  br i1 %again, label %loop, label %exit
exit:
{exit}  ret i32 %sum{last}
}}
"
    )
}
