//! The kernels that only training needs. Python runs the loops around them.

mod adamw;
pub mod augmentation;
pub mod boosting;
pub mod loss;
pub mod trainer;
pub mod tree;
mod windows;
