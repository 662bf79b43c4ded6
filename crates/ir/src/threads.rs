//! Independent pieces of work, shared among threads. Results keep their order, so nothing depends on who did what.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use itertools::Itertools;

/// How many threads may work at once, the caller's included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Threads(usize);

impl Threads {
    /// The caller's thread alone.
    pub const ONE: Threads = Threads(1);

    /// At most `count` threads, and at least one.
    pub fn new(count: usize) -> Threads {
        Threads(count.max(1))
    }

    pub(crate) fn count(self) -> usize {
        self.0
    }

    /// Does `work` to every item. Those of the greatest `size` start first, so that none is left to finish alone.
    ///
    /// On Linux, a helper that starts on the caller's core moves off it with `sched_setaffinity`, and is then free again.
    pub fn map<'a, T: Sync, R: Send>(
        self,
        items: &'a [T],
        size: impl Fn(&T) -> usize,
        work: impl Fn(&'a T) -> R + Sync,
    ) -> Vec<R> {
        let helpers = self.0.min(items.len()).saturating_sub(1);
        if helpers == 0 {
            return items.iter().map(work).collect();
        }
        let queue = (0..items.len()).sorted_by_key(|&at| Reverse(size(&items[at]))).collect_vec();
        let next = AtomicUsize::new(0);
        let share = || {
            let mine = std::iter::from_fn(|| queue.get(next.fetch_add(1, Ordering::Relaxed)));
            mine.map(|&at| (at, work(&items[at]))).collect_vec()
        };
        let parent = cores::current();
        let help = || {
            cores::leave(parent);
            share()
        };
        let mut done = thread::scope(|scope| {
            // If a thread cannot be had, the others do its share.
            let helpers =
                (0..helpers).flat_map(|_| thread::Builder::new().spawn_scoped(scope, help)).collect_vec();
            // A helper that waits for this core gets its chance to leave.
            thread::yield_now();
            let mut done = share();
            for helper in helpers {
                done.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            done
        });
        done.sort_by_cached_key(|&(at, _)| at);
        done.into_iter().map(|(_, result)| result).collect()
    }
}

/// Linux may start a thread on its parent's core and leave it there for milliseconds, which is much of a run.
#[cfg(target_os = "linux")]
mod cores {
    pub(super) use rustix::thread::sched_getcpu as current;
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    /// Moves this thread off `core`, if it is there and may run elsewhere. It is then as free as it was.
    pub(super) fn leave(core: usize) {
        if current() == core
            && core < CpuSet::MAX_CPU
            && let Ok(allowed) = sched_getaffinity(None)
        {
            let mut others = allowed;
            others.unset(core);
            _ = sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &allowed));
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod cores {
    pub(super) fn current() -> usize {
        0
    }

    pub(super) fn leave(_: usize) {}
}
