//! The dice behind a sample, and how they shrink.
//!
//! Every shrinking step removes a gene or lowers a die, and none lengthens the function, so shrinking ends.

use proptest::prelude::Rng;
use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::features::Features;
use super::sample::Sample;

const FACES: usize = 256;

/// A row of random choices, read from the left. Once it is spent, every choice is the first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Dice {
    faces: [u8; FACES],
    next: usize,
}

impl Dice {
    /// A number below `bound`, which is at most 256.
    pub(super) fn below(&mut self, bound: usize) -> usize {
        let face = self.faces.get(self.next).copied().unwrap_or(0);
        self.next += 1;
        (usize::from(face) * bound) >> 8
    }

    pub(super) fn between(&mut self, low: i64, high: i64) -> i64 {
        low + self.below((high - low + 1) as usize) as i64
    }

    pub(super) fn chance(&mut self, percent: usize) -> bool {
        self.below(100) + percent >= 100
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// The pair as it is, or swapped.
    pub(super) fn order<T>(&mut self, first: T, second: T) -> (T, T) {
        if self.chance(40) { (second, first) } else { (first, second) }
    }
}

/// The dice for a function's frame, and for each of the pieces inside it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Genome {
    pub(super) frame: Dice,
    pub(super) genes: Vec<Dice>,
}

impl Genome {
    /// The result of edit number `edit`, boldest first, or `None` after the last.
    fn edited(&self, edit: usize) -> Option<Genome> {
        let mut genome = self.clone();
        let Some(edit) = edit.checked_sub(self.genes.len()) else {
            genome.genes.remove(edit);
            return Some(genome);
        };
        let rows = self.genes.len() + 1;
        let (row, face, round) = (edit % rows, edit / rows % FACES, edit / rows / FACES);
        let faces = &mut genome.genes.get_mut(row).unwrap_or(&mut genome.frame).faces[face..];
        match round {
            0 => faces.fill(0),
            1 => faces[0] = 0,
            2 => faces[0] /= 2,
            _ => return None,
        }
        Some(genome)
    }
}

/// The strategy behind every public one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Samples {
    pub(super) render: fn(&Genome, Features) -> String,
    pub(super) features: Features,
    /// The number of genes is one of these.
    pub(super) genes: &'static [usize],
}

impl Samples {
    fn grow(&self, genome: Genome) -> Grown {
        Grown { text: (self.render)(&genome, self.features), genome }
    }
}

impl Strategy for Samples {
    type Tree = Shrinker;
    type Value = Sample;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let count = self.genes[runner.rng().next_u32() as usize % self.genes.len()];
        let mut throw = || {
            let mut faces = [0; FACES];
            runner.rng().fill_bytes(&mut faces);
            Dice { faces, next: 0 }
        };
        let genome = Genome { frame: throw(), genes: (0..count).map(|_| throw()).collect() };
        Ok(Shrinker { samples: *self, failing: self.grow(genome), trial: None, edit: 0, improved: false })
    }
}

struct Grown {
    genome: Genome,
    text: String,
}

/// Tries each edit in turn, and starts over for as long as one of them kept the test failing.
pub(super) struct Shrinker {
    samples: Samples,
    failing: Grown,
    trial: Option<Grown>,
    edit: usize,
    improved: bool,
}

impl Shrinker {
    fn propose(&mut self) -> bool {
        loop {
            let Some(genome) = self.failing.genome.edited(self.edit) else {
                if !std::mem::take(&mut self.improved) {
                    return false;
                }
                self.edit = 0;
                continue;
            };
            self.edit += 1;
            if genome == self.failing.genome {
                continue;
            }
            let trial = self.samples.grow(genome);
            if trial.text == self.failing.text {
                self.failing = trial;
            } else if trial.text.lines().count() <= self.failing.text.lines().count() {
                self.trial = Some(trial);
                return true;
            }
        }
    }
}

impl ValueTree for Shrinker {
    type Value = Sample;

    fn current(&self) -> Sample {
        Sample { text: self.trial.as_ref().unwrap_or(&self.failing).text.clone() }
    }

    fn simplify(&mut self) -> bool {
        if let Some(trial) = self.trial.take() {
            if trial.genome.genes.len() < self.failing.genome.genes.len() {
                self.edit = 0;
            }
            self.failing = trial;
            self.improved = true;
        }
        self.propose()
    }

    fn complicate(&mut self) -> bool {
        // Going back to the failing sample counts as a change, even when no edit is left.
        let was_trying = self.trial.take().is_some();
        was_trying && {
            self.propose();
            true
        }
    }
}
