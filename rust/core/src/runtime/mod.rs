//! What every kernel runs on: an instruction set, threads and scratch memory.

pub mod simd;
pub mod threads;
mod workspace;

pub use workspace::{Workspace, check_memory, grow};
