//! A private thread pool. Rayon's global one hangs in a forked child; this one is rebuilt there.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, RwLock};

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

const MAX_THREADS: usize = 1024;

/// Zero stands for one thread per core.
static REQUESTED: AtomicUsize = AtomicUsize::new(0);
static POOL: RwLock<Option<(u32, Arc<ThreadPool>)>> = RwLock::new(None);

thread_local!(static ALONE: Cell<bool> = const { Cell::new(false) });

/// Keeps this thread's jobs off the pool, for a caller that already has a thread on every core.
#[cfg(feature = "train")]
pub fn work_alone(alone: bool) {
    ALONE.set(alone);
}

/// Sets how many threads share one large image. Zero, the default, is one per core.
///
/// Results do not depend on it. A count above 1024 is taken as that.
pub fn set_num_threads(count: usize) {
    REQUESTED.store(count.min(MAX_THREADS), Relaxed);
}

/// How many threads share one large image.
pub fn num_threads() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    match REQUESTED.load(Relaxed) {
        0 => *CORES,
        count => count,
    }
}

fn pool() -> Option<Arc<ThreadPool>> {
    let (process, count) = (std::process::id(), num_threads());
    // Never wait for the lock: after a fork, its holder may not exist.
    if let Some((owner, pool)) = &*POOL.try_read().ok()?
        && *owner == process
        && pool.current_num_threads() == count
    {
        return Some(pool.clone());
    }
    let mut slot = POOL.try_write().ok()?;
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(count).build().ok()?);
    if let Some((owner, inherited)) = slot.replace((process, pool.clone()))
        && owner != process
    {
        // Dropping it would signal threads that the fork did not copy.
        std::mem::forget(inherited);
    }
    Some(pool)
}

/// Runs a job that calls [`map`] many times on the pool, which spares each call the hand-over.
pub fn run<R: Send>(worthwhile: bool, job: impl FnOnce() -> R + Send) -> R {
    match (worthwhile && !ALONE.get() && num_threads() > 1).then(pool).flatten() {
        Some(pool) => pool.install(job),
        None => job(),
    }
}

/// Maps in order: in parallel inside [`run`], otherwise on the calling thread.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    job: impl Fn(T) -> R + Send + Sync,
) -> Vec<R> {
    if rayon::current_thread_index().is_some() {
        items.into_iter().collect::<Vec<_>>().into_par_iter().map(job).collect()
    } else {
        items.into_iter().map(job).collect()
    }
}
