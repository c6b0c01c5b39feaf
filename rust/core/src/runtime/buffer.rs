//! Values that start on a cache line. A vector that lies across two takes twice as long to load.

use std::ops::{Deref, DerefMut};

/// The bytes in a cache line.
const LINE: usize = 64;

#[derive(Debug, Default)]
pub struct Buffer<T> {
    values: Vec<T>,
    /// The first of them that is aligned. Those before it are not used.
    start: usize,
}

impl<T: Copy + Default> Buffer<T> {
    pub fn zeros(length: usize) -> Self {
        let slack = LINE / size_of::<T>();
        let mut values = vec![T::default(); length + slack];
        let start = values.as_ptr().align_offset(LINE).min(slack);
        values.truncate(start + length);
        Self { values, start }
    }

    /// The first values. The buffer grows to hold them, and never shrinks.
    pub fn leading(&mut self, length: usize) -> &mut [T] {
        if self.len() < length {
            let mut longer = Self::zeros(length);
            longer[..self.len()].copy_from_slice(self);
            *self = longer;
        }
        &mut self[..length]
    }
}

impl<T: Copy + Default> From<&[T]> for Buffer<T> {
    fn from(values: &[T]) -> Self {
        let mut buffer = Self::zeros(values.len());
        buffer.copy_from_slice(values);
        buffer
    }
}

impl<T: Copy + Default> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        self[..].into()
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.values[self.start..]
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.start..]
    }
}
