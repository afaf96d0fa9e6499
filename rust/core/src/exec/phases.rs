//! A parallel loop over phases that are too short to start threads for each.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use super::{Exec, POLL_EVERY, lock};
use crate::Result;

/// A thread that waits for longer than this gives up its core.
const SPIN: Duration = Duration::from_micros(100);

/// The items of all phases are numbered in one sequence.
#[derive(Default)]
struct Queue {
    next: AtomicUsize,
    finished: AtomicUsize,
    closed: AtomicBool,
    sleepers: Mutex<usize>,
    wake: Condvar,
}

impl Queue {
    /// Waits until `count` items are finished, or not for long.
    fn wait_for(&self, count: usize) {
        let ready = || self.finished.load(Acquire) >= count || self.closed.load(Relaxed);
        let began = Instant::now();
        while !ready() && began.elapsed() < SPIN {
            std::hint::spin_loop();
        }
        if !ready() {
            let mut sleepers = lock(&self.sleepers);
            *sleepers += 1;
            drop(self.wake.wait_timeout_while(sleepers, POLL_EVERY, |_| !ready()));
            *lock(&self.sleepers) -= 1;
        }
    }

    fn wake_all(&self) {
        if *lock(&self.sleepers) > 0 {
            self.wake.notify_all();
        }
    }
}

/// A thread leaves when no item is left, or on an interrupt or a panic. The others then leave too.
struct CloseOnExit<'a>(&'a Queue);

impl Drop for CloseOnExit<'_> {
    fn drop(&mut self) {
        self.0.closed.store(true, Relaxed);
        self.0.wake_all();
    }
}

impl Exec<'_> {
    /// Does `work(scratch, phase, item)` for `sizes[phase]` items of each phase. A phase's items
    /// run in parallel, and all end before any of the next begins.
    ///
    /// A waiting thread holds no item, so on a busy machine the others go on without it.
    pub(crate) fn in_phases<S>(
        &self,
        sizes: &[usize],
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, usize, usize) + Sync,
    ) -> Result<()> {
        let queue = Queue::default();
        let widest = sizes.iter().copied().max().unwrap_or(0);
        self.on_threads(self.threads.min(widest), &|| {
            let (_close, mut scratch) = (CloseOnExit(&queue), scratch());
            let (mut phase, mut first) = (0, 0);
            while phase < sizes.len() && !queue.closed.load(Relaxed) && self.check().is_ok() {
                let (next, end) = (queue.next.load(Relaxed), first + sizes[phase]);
                if next >= end {
                    (phase, first) = (phase + 1, end);
                } else if queue.finished.load(Acquire) < first {
                    queue.wait_for(first);
                } else if queue.next.compare_exchange(next, next + 1, Relaxed, Relaxed).is_ok() {
                    work(&mut scratch, phase, next - first);
                    if queue.finished.fetch_add(1, AcqRel) + 1 == end {
                        queue.wake_all();
                    }
                }
            }
        });
        self.check()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_item_begins_before_the_last_phase_has_ended() {
        let sizes: Vec<usize> = (0..500).map(|phase| phase % 9).collect();
        let done: Vec<AtomicUsize> = sizes.iter().map(|_| AtomicUsize::new(0)).collect();
        let complete = |phase: usize| done[phase].load(Relaxed) == (1 << sizes[phase]) - 1;
        let work = |(): &mut (), phase: usize, item: usize| {
            assert!((0..phase).all(complete));
            std::thread::sleep(Duration::from_micros(60 * (item as u64 % 4)));
            done[phase].fetch_add(1 << item, Relaxed);
        };
        Exec::new(Some(5), &|_, _| false).in_phases(&sizes, || (), work).unwrap();
        assert!((0..sizes.len()).all(complete));
    }

    #[test]
    #[should_panic]
    fn a_panic_leaves_nobody_waiting() {
        let work = |(): &mut (), phase: usize, item: usize| assert!((phase, item) != (3, 1));
        let _ = Exec::new(Some(3), &|_, _| false).in_phases(&[4; 9], || (), work);
    }
}
