//! The loop forest.

use crate::Subject;

#[test]
fn nests_siblings_and_irreducible_cycles() {
    let subject = Subject::new(
        "define void @f(i1 %c) {
        entry: br label %outer
        second: br i1 %c, label %second, label %latch
        outer: br label %first
        first: br i1 %c, label %first, label %body
        body: br i1 %c, label %first, label %more
        more: br i1 %c, label %second, label %after
        latch: br i1 %c, label %outer, label %after
        after: br i1 %c, label %left, label %right
        left: br label %right
        right: br label %left
        dead: br i1 %c, label %dead, label %body
        }",
    );
    let loops = &subject.info.loops;
    let [second, outer, first] = ["second", "outer", "first"].map(|name| subject.loop_at(name));
    let block = |name| subject.block(name);
    assert_eq!(loops.loops().collect::<Vec<_>>(), [second, outer, first]);
    assert_eq!(loops.children(outer), [second, first]);
    assert_eq!((loops.parent(first), loops.parent(outer)), (Some(outer), None));
    assert_eq!(loops.blocks(outer), ["outer", "first", "body", "more", "second", "latch"].map(block));
    assert_eq!(loops.latches(first).len(), 2);
    assert_eq!(loops.exits(outer), [(block("more"), block("after")), (block("latch"), block("after"))]);
    assert_eq!((loops.preheader(first), loops.preheader(second)), (Some(block("outer")), None));
    assert!(loops.contains(outer, block("body")) && !loops.contains(first, block("more")));
    assert_eq!(["left", "dead", "more"].map(|name| loops.innermost(block(name))), [None, None, Some(outer)]);
}

#[test]
fn a_deep_nest_needs_no_deep_stack() {
    const DEPTH: usize = 5000;
    let headers: String = (0..DEPTH).map(|level| format!("h{level}: br label %h{}\n", level + 1)).collect();
    let latch = |level: usize| format!("l{}: br i1 %c, label %h{level}, label %l{level}\n", level + 1);
    let latches: String = (0..DEPTH).rev().map(latch).collect();
    let subject = Subject::new(&format!(
        "define void @f(i1 %c) {{\nbr label %h0\n{headers}h{DEPTH}: br label %l{DEPTH}\n{latches}l0: ret void\n}}"
    ));
    let loops = &subject.info.loops;
    let innermost = loops.innermost(subject.block(&format!("h{DEPTH}")));
    assert_eq!(std::iter::successors(innermost, |&id| loops.parent(id)).count(), DEPTH);
    assert_eq!(loops.blocks(subject.loop_at("h0")).len(), 2 * DEPTH + 1);
}
