//! Threads for work that mostly waits, and a bound on what they hold together.
//!
//! Rayon's threads will not do for this: one that waits takes on other work meanwhile, and could then
//! wait for a share that it holds itself.

use std::sync::{Condvar, Mutex, PoisonError};

/// Converts each item on one of at most `lanes` threads, and keeps their order.
pub fn map_waiting<T: Send, U: Send>(items: Vec<T>, lanes: usize, convert: impl Fn(T) -> U + Sync) -> Vec<U> {
    let lanes = lanes.min(items.len());
    if lanes <= 1 {
        return items.into_iter().map(convert).collect();
    }
    let queue = Mutex::new(items.into_iter().enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || std::iter::from_fn(next).map(|(index, item)| (index, convert(item))).collect::<Vec<_>>();
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..lanes).map(|_| scope.spawn(work)).collect();
        let joined = threads.into_iter().map(|thread| thread.join());
        joined.flat_map(|results| results.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Does `own` on this thread, and `other` meanwhile.
pub fn beside<T, U: Send>(own: impl FnOnce() -> T, other: impl FnOnce() -> U + Send) -> (T, U) {
    std::thread::scope(|scope| {
        let thread = scope.spawn(other);
        (own(), thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// How many things of these sizes to read at once, so that together they stay small.
pub fn lanes_for(sizes: impl IntoIterator<Item = u64>) -> usize {
    ((32 << 20) / (sizes.into_iter().max().unwrap_or(0) + 1)).clamp(1, 24) as usize
}

pub struct Budget {
    total: u64,
    taken: Mutex<u64>,
    freed: Condvar,
}

/// Goes back to its budget when dropped.
pub struct Share<'b> {
    budget: &'b Budget,
    amount: u64,
}

impl Budget {
    pub const fn new(total: u64) -> Self {
        Self { total, taken: Mutex::new(0), freed: Condvar::new() }
    }

    /// Waits until so much is free. Whoever needs more than there is gets all of it.
    pub fn take(&self, amount: u64) -> Share<'_> {
        let amount = amount.min(self.total);
        let taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = self.freed.wait_while(taken, |taken| *taken + amount > self.total);
        *taken.unwrap_or_else(PoisonError::into_inner) += amount;
        Share { budget: self, amount }
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        *self.budget.taken.lock().unwrap_or_else(PoisonError::into_inner) -= self.amount;
        self.budget.freed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering};

    use super::*;

    #[test]
    fn the_order_is_kept_and_the_budget_is_never_exceeded() {
        let (budget, held) = (Budget::new(10), AtomicU64::new(0));
        let doubled = map_waiting((0..200).collect(), 16, |number: u64| {
            let _share = budget.take(number % 13);
            let amount = (number % 13).min(10);
            assert!(held.fetch_add(amount, Ordering::SeqCst) + amount <= 10);
            std::thread::yield_now();
            held.fetch_sub(amount, Ordering::SeqCst);
            number * 2
        });
        assert_eq!(doubled, (0..200).map(|number| number * 2).collect::<Vec<_>>());
    }
}
