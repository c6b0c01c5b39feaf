//! Scratch memory that outlives a call, and is freed with its owner.

use std::any::Any;
use std::sync::{Mutex, MutexGuard};

use crate::error::{Error, ErrorKind, Result};
use crate::runtime::simd::{self, Level};

type Buffers = Vec<Box<dyn Any + Send>>;

/// The instruction set to use, and a pool of buffers that any number of threads may borrow from.
///
/// Each model owns one, so that it allocates only on its first frames.
pub struct Workspace {
    pub level: Level,
    idle: Mutex<Buffers>,
}

impl Default for Workspace {
    fn default() -> Self {
        Self::new(simd::chosen().1)
    }
}

impl Workspace {
    pub fn new(level: Level) -> Self {
        Self { level, idle: Mutex::default() }
    }

    /// Lends a job a value that an earlier job used, or a new one. Its contents are arbitrary.
    pub fn with_scratch<T: Default + Send + 'static, R>(&self, job: impl FnOnce(&mut T) -> R) -> R {
        let reused = self.idle().and_then(|mut idle| {
            let last = idle.iter().rposition(|buffer| buffer.is::<T>())?;
            idle.remove(last).downcast().ok()
        });
        let mut scratch: Box<T> = reused.unwrap_or_default();
        let result = job(&mut scratch);
        if let Some(mut idle) = self.idle() {
            idle.push(scratch);
        }
        result
    }

    /// The pool, unless it stays locked: after a fork, the lock's holder may not exist.
    fn idle(&self) -> Option<MutexGuard<'_, Buffers>> {
        // A holder needs about as long as ten tries.
        const TRIES: usize = 1000;
        (0..TRIES).find_map(|_| self.idle.try_lock().inspect_err(|_| std::hint::spin_loop()).ok())
    }
}

/// Makes a buffer at least this long. One that follows an image's size must fail without aborting.
pub fn grow<T: Clone + Default>(buffer: &mut Vec<T>, length: usize) -> Result<()> {
    if buffer.len() < length {
        buffer.try_reserve_exact(length - buffer.len()).map_err(|_| {
            let megabytes = length.saturating_mul(size_of::<T>()) >> 20;
            Error::new(ErrorKind::OutOfMemory, format!("out of memory: {megabytes} MB are needed"))
        })?;
        buffer.resize(length, T::default());
    }
    Ok(())
}
