//! What every kernel runs on: an instruction set, threads, scratch memory and sorting.

pub mod buffer;
pub mod simd;
mod sorting;
pub mod threads;
mod workspace;

pub use sorting::{sort_ascending, sort_descending};
pub use workspace::{Workspace, check_memory, grow};
