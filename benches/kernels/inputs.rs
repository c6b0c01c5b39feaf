//! Seeded inputs. The kernels do not branch on pixel values, so noise times as a photo would.

use dotboost::internals::runtime::Workspace;
use std::sync::LazyLock;

use dotboost::internals::dot::template::Template;
use dotboost::internals::image::pixels::Pixels;
use dotboost::internals::image::pyramid::Pyramid;
use dotboost::internals::runtime::simd::Level;
use fastrand::Rng;

pub const SIZE: [usize; 2] = [640, 480];
pub const AREA: usize = SIZE[0] * SIZE[1];
/// The side of a window, in cells.
pub const SIDE: usize = 16;

pub fn frame() -> Pixels<'static> {
    static BYTES: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut bytes = vec![0; 3 * AREA];
        Rng::with_seed(0).fill(&mut bytes);
        bytes
    });
    Pixels::packed(&BYTES, [SIZE[0], SIZE[1]], 3)
}

pub fn pyramid() -> Pyramid {
    Pyramid::new(&Workspace::new(Level::new()), frame(), 1.0).unwrap()
}

pub fn codes(count: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(0);
    (0..count).map(|_| 1 << rng.u8(..8)).collect()
}

pub fn template(rng: &mut Rng, cells: usize) -> Template {
    let mut bytes: Vec<u8> =
        (0..SIDE * SIDE).map(|at| if at < cells { rng.u8(1..) } else { 0 }).collect();
    rng.shuffle(&mut bytes);
    Template::new(&bytes, SIDE)
}
