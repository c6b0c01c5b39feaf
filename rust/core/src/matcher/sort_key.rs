//! A compact key that sorts items by group, and then by score.

/// An item's group in 24 bits, how far its score falls short of 1 in 8, and its index in 32.
/// Sorting these is several times as quick as sorting the items.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(u64);

impl Key {
    /// The keys of (group, score) pairs, by rising group and then by falling score.
    pub fn sorted(items: impl Iterator<Item = (usize, f32)>) -> Vec<Self> {
        let key = |(index, (group, score)): (usize, (usize, f32))| {
            let shortfall = ((1.0 - score) * 255.0) as u8;
            Self((group as u64) << 40 | u64::from(shortfall) << 32 | index as u64)
        };
        let mut keys: Vec<_> = items.enumerate().map(key).collect();
        keys.sort_unstable();
        keys
    }

    pub fn index(self) -> usize {
        self.0 as u32 as usize
    }

    /// Whether two are of one group.
    pub fn is_beside(&self, other: &Self) -> bool {
        self.0 >> 40 == other.0 >> 40
    }
}
