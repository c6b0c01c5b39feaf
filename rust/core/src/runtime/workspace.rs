//! Scratch memory that outlives a call, and is freed with its owner.

use std::any::Any;
use std::sync::{Mutex, MutexGuard};

use crate::error::{Error, ErrorKind, Result};
use crate::runtime::simd::{self, Level};

/// The bytes that must stay free beside a large buffer, for the small ones that a call also needs.
/// Rust aborts when it cannot have those. Up to 32 MB, glibc lends a block again with no system call.
const HEADROOM: usize = 16 << 20;
/// A buffer is large from this many bytes.
const LARGE: usize = 1 << 16;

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
        let bytes = length.saturating_mul(size_of::<T>());
        let moves = buffer.capacity() < length;
        buffer.try_reserve_exact(length - buffer.len()).map_err(|_| out_of_memory(bytes))?;
        buffer.resize(length, T::default());
        if moves && bytes >= LARGE {
            check_memory(0).inspect_err(|_| *buffer = Vec::new())?;
        }
    }
    Ok(())
}

/// Fails unless so many bytes, and some to spare, could be allocated now.
pub fn check_memory(bytes: usize) -> Result<()> {
    let (bytes, mut trial) = (bytes.saturating_add(HEADROOM), Vec::<u8>::new());
    trial.try_reserve_exact(bytes).map_err(|_| out_of_memory(bytes))?;
    // Or the compiler would remove an allocation that is never used.
    std::hint::black_box(&mut trial);
    Ok(())
}

fn out_of_memory(bytes: usize) -> Error {
    let megabytes = bytes.div_ceil(1 << 20);
    Error::new(ErrorKind::OutOfMemory, format!("out of memory: {megabytes} MB are needed"))
}
