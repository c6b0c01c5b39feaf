//! The kernels that only training needs. Python runs the loops around them.

mod adamw;
pub mod augmentation;
pub mod backpropagation;
pub mod batch_norm;
pub mod boosting;
pub mod loss;
pub mod shampoo;
pub mod trainer;
pub mod tree;
mod windows;
