//! Projective maps of the plane, as 3 x 3 matrices in double precision.

pub type Point = [f64; 2];

/// Row by row. It acts on columns `[x, y, 1]`.
#[derive(Clone, Copy, Debug)]
pub struct Projective(pub [[f64; 3]; 3]);

impl Projective {
    pub fn translation([x, y]: Point) -> Self {
        Self([[1.0, 0.0, x], [0.0, 1.0, y], [0.0, 0.0, 1.0]])
    }

    /// The map that takes the corners of a box at the origin, clockwise, to four points.
    pub fn from_box([width, height]: [f64; 2], corners: [Point; 4]) -> Self {
        // The weights that make the third corner from the others, in homogeneous coordinates.
        let [first, second, third, fourth] = corners;
        let columns = [second, fourth, first].map(|[x, y]| [x, y, 1.0]);
        let basis = Self([0, 1, 2].map(|row| columns.map(|column| column[row])));
        let [a, b, c] = basis.inverse().homogeneous(third);
        let (x, y) = (1.0 / width, 1.0 / height);
        basis.after(&Self([[a * x, 0.0, 0.0], [0.0, b * y, 0.0], [c * x, c * y, -c]]))
    }

    /// A point's homogeneous coordinates afterwards.
    #[inline(always)]
    pub fn homogeneous(&self, [x, y]: Point) -> [f64; 3] {
        let [[a, b, c], [d, e, f], [g, h, i]] = self.0;
        [a * x + b * y + c, d * x + e * y + f, g * x + h * y + i]
    }

    pub fn apply(&self, point: Point) -> Point {
        let [x, y, w] = self.homogeneous(point);
        [x / w, y / w]
    }

    /// The map that applies `first`, and then this one.
    pub fn after(&self, first: &Self) -> Self {
        let row = |row: [f64; 3]| [0, 1, 2].map(|j| (0..3).map(|k| row[k] * first.0[k][j]).sum());
        Self(self.0.map(row))
    }

    /// The inverse matrix. A map that has none gives values that are not finite.
    pub fn inverse(&self) -> Self {
        let m = self.0;
        let cofactor = |i: usize, j: usize| {
            let ([a, b], [c, d]) = ([(i + 1) % 3, (i + 2) % 3], [(j + 1) % 3, (j + 2) % 3]);
            m[a][c] * m[b][d] - m[a][d] * m[b][c]
        };
        let determinant: f64 = (0..3).map(|j| m[0][j] * cofactor(0, j)).sum();
        Self([0, 1, 2].map(|i| [0, 1, 2].map(|j| cofactor(j, i) / determinant)))
    }

    pub fn is_finite(&self) -> bool {
        self.0.as_flattened().iter().all(|value| value.is_finite())
    }
}
