// Boxes are [x0, y0, x1, y1] and points are [x, y].

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const area = ([x0, y0, x1, y1]) => (x1 - x0) * (y1 - y0);

export const shortSide = ([x0, y0, x1, y1]) => Math.min(x1 - x0, y1 - y0);

export const widened = (box, margin) => box.map((side, i) => side + (i < 2 ? -margin : margin));

export function contains([x0, y0, x1, y1], [x, y], margin = 0) {
  return x >= x0 - margin && x <= x1 + margin && y >= y0 - margin && y <= y1 + margin;
}

export function ordered([x0, y0, x1, y1]) {
  return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
}

/** The box moved by as much of [dx, dy] as keeps it in an image of this size. */
export function shifted(box, shift, size) {
  const allowed = shift.map((d, axis) => clamp(d, -box[axis], size[axis] - box[axis + 2]));
  return box.map((side, i) => side + allowed[i % 2]);
}

/** The positions in `box` of the sides within `reach` of a point: none, one, or a corner's two. */
export function sidesNear(box, point, reach) {
  if (!contains(box, point, reach)) return [];
  return [0, 1].flatMap((axis) => {
    // The middle of a small box is left for moving it.
    const inner = Math.min(reach, (box[axis + 2] - box[axis]) / 4);
    if (point[axis] <= box[axis] + inner) return [axis];
    return point[axis] >= box[axis + 2] - inner ? [axis + 2] : [];
  });
}
