//! One picture of an object, as the matcher keeps it.

use crate::error::{Result, ensure};
use crate::image::pyramid::Pyramid;
use crate::matcher::edges::{EDGE_POINT, EdgePoints};
use crate::matcher::patches::{Channels, Patches};
use crate::matcher::picture::Picture;
use crate::matcher::scene::Scene;
use crate::matcher::statistics::median;
use crate::matcher::symmetry::Symmetry;
use crate::matcher::thumbnail::Thumbnail;
use crate::matcher::views::{View, views};
use crate::model::record::Record;
use crate::runtime::Workspace;

/// The edge points of a level that get a patch. Their mean is then good to about 0.03.
const EDGE_PATCHES: usize = 96;
/// No coordinate of a template is this large.
const MAX_COORDINATE: f32 = 1e5;
/// Nor does one lean by this many radians.
const MAX_TILT: f32 = 1.1;
/// The weights of blue, green and red in a grey camera's image, after ITU-R BT.601.
const LUMA: [f32; 3] = [0.114, 0.587, 0.299];

/// The template at one resolution.
pub struct PyramidLevel {
    /// The size of this resolution's pixels in the template's own.
    pub pixel: f32,
    /// In an order that spreads any first few over the whole outline.
    pub edges: Vec<EdgePoints>,
    /// Around the first edge points, and around the interior points.
    pub edge_patches: Patches,
    pub interior_patches: Patches,
}

/// A point that is spread with others over the object's area.
#[derive(Clone, Copy)]
pub struct InteriorPoint {
    pub at: [f32; 2],
    pub weight: f32,
    pub colour: [f32; 3],
    /// How far each channel may be off in unchanged light; 0 if that is not to be tested.
    pub slack: f32,
}

/// Unless said otherwise, positions are measured from the anchor, about which the object turns.
pub struct Template {
    pub record: Record,
    pub name: String,
    /// The picture's width and height.
    pub size: [f32; 2],
    /// In the picture's coordinates: the point to report, and the anchor.
    pub origin: [f64; 2],
    pub anchor: [f32; 2],
    /// The least and greatest angle, in radians, and scale that were asked for.
    pub angles: [f32; 2],
    pub scales: [f32; 2],
    /// How far it may lean, in radians.
    pub tilt: f32,
    /// Whether dark and light, and whether hue, must be as in the picture.
    pub polarity: bool,
    pub colour: bool,
    /// Whether its edges are surely the object's own, as on a plain ground or within a mask.
    pub is_outlined: bool,
    /// Coarsest first. The last is at full resolution, and has the most points.
    pub levels: Vec<PyramidLevel>,
    /// The level at which a candidate is accepted or dropped.
    pub scored_level: usize,
    /// The same for the picture's middle alone, if the rest may be the object's surroundings.
    pub middle: Vec<PyramidLevel>,
    pub interior: Vec<InteriorPoint>,
    /// The median contrast of its edges, in grey levels.
    pub contrast: f32,
    /// The length of all its edges, in pixels.
    pub outline_length: f32,
    /// A convex polygon around the edges, clockwise on screen, and its greatest distance.
    pub hull: Vec<[f32; 2]>,
    pub radius: f32,
    pub views: Vec<View>,
    pub symmetry: Symmetry,
    /// A template from a file of format 1 has neither.
    pub picture: Option<Picture>,
    pub thumbnail: Option<Thumbnail>,
}

impl Template {
    pub fn from_record(workspace: &Workspace, record: Record) -> Result<Self> {
        record.check_finite()?;
        let anchor: [f32; 2] = record.get("anchor")?;
        let picture = record.part("picture")?;
        let picture =
            picture.map(|part| Picture::from_record(workspace, part, anchor)).transpose()?;
        let pyramid = picture.as_ref().map(|picture| picture.pyramid(workspace)).transpose()?;
        let interior = points(&record, "interior")?.iter().map(
            |&[x, y, weight, colour @ .., slack]: &[f32; 7]| InteriorPoint {
                at: [x, y],
                weight,
                colour,
                slack,
            },
        );
        let interior: Vec<_> = interior.collect();
        let levels = record.parts("levels", |part| {
            PyramidLevel::from_record(
                workspace,
                &part,
                picture.as_ref().zip(pyramid.as_ref()),
                &interior,
            )
        })?;
        let (scored_level, hull): (usize, _) =
            (record.get("scored_level")?, points(&record, "hull")?.to_vec());
        ensure!(scored_level < levels.len() && hull.len() > 2, "a template needs edges and a hull");
        let (angles, scales): ([f32; 2], [f32; 2]) = (record.get("angles")?, record.get("scales")?);
        ensure!(angles[0] <= angles[1] && scales[0] <= scales[1], "a range is in the wrong order");
        ensure!(
            scales.iter().all(|scale| (0.01..100.0).contains(scale)),
            "a scale is out of range"
        );
        let tilt = record.get("tilt")?;
        ensure!((0.0..MAX_TILT).contains(&tilt), "the tilt is out of range");
        let contrasts = levels[scored_level].edges.iter().flat_map(|points| points.contrast.0);
        let contrast =
            median(contrasts.filter(|contrast| *contrast > 0.0).collect()).unwrap_or(0.0);
        let inside: Vec<_> = interior.iter().map(|point| point.at).collect();
        let thumbnail = picture.as_ref().zip(pyramid.as_ref()).map(|own| {
            Thumbnail::new(workspace.level, own, 2.0 * levels[0].pixel, &levels[0].edges, &inside)
        });
        Ok(Self {
            name: record.get("name")?,
            size: record.get("size")?,
            origin: record.get("origin")?,
            anchor,
            angles,
            scales,
            tilt,
            polarity: record.get("polarity")?,
            colour: record.get("color")?,
            is_outlined: record.get("is_outlined")?,
            contrast,
            outline_length: (8 * levels[scored_level].edges.len()) as f32
                * levels[scored_level].pixel,
            levels,
            middle: record
                .parts("middle", |part| PyramidLevel::from_record(workspace, &part, None, &[]))?,
            scored_level,
            interior,
            radius: hull.iter().map(|[x, y]| x.hypot(*y)).fold(1.0, f32::max),
            hull,
            views: record.part("views")?.as_ref().map(views).transpose()?.unwrap_or_default(),
            symmetry: Symmetry::from_record(workspace, record.part("symmetry")?, picture.as_ref())?,
            picture,
            thumbnail,
            record,
        })
    }

    /// The middle of the picture.
    pub fn centre(&self) -> [f32; 2] {
        [0, 1].map(|axis| self.size[axis] / 2.0 - self.anchor[axis])
    }

    /// Whether it has a hue that a match must share.
    pub fn needs_colour(&self) -> bool {
        self.colour && self.picture.as_ref().is_none_or(|picture| picture.has_colour)
    }

    /// How it is compared with a scene. A grey image, on either side, says nothing of hue.
    pub fn channels(&self, scene: &Scene) -> Channels {
        match (scene.has_colour, self.needs_colour(), self.colour) {
            (true, true, _) => Channels::Colour,
            // Unlike luma, the mean is the same for red, green and blue.
            (true, false, false) => Channels::Grey([1.0 / 3.0; 3]),
            _ => Channels::Grey(LUMA),
        }
    }
}

impl PyramidLevel {
    fn from_record(
        workspace: &Workspace,
        record: &Record,
        picture: Option<(&Picture, &Pyramid)>,
        interior: &[InteriorPoint],
    ) -> Result<Self> {
        let (pixel, rows): (f32, _) =
            (record.get("pixel")?, points::<EDGE_POINT>(record, "edges")?);
        ensure!((1.0..MAX_COORDINATE).contains(&pixel), "a level's pixel size is out of range");
        let on_edges: Vec<_> = rows.iter().take(EDGE_PATCHES).map(|row| [row[0], row[1]]).collect();
        let (inside, colours): (Vec<_>, Vec<_>) = interior.iter().map(|p| (p.at, p.colour)).unzip();
        let [edge_patches, interior_patches] = match picture {
            Some((picture, pyramid)) => [on_edges, inside]
                .map(|centres| picture.cut(workspace.level, Some(pyramid), pixel, &centres)),
            None => [Patches::default(), Patches::plain(&inside, &colours, pixel)],
        };
        Ok(Self { pixel, edges: EdgePoints::pack(rows), edge_patches, interior_patches })
    }
}

fn points<'a, const N: usize>(record: &'a Record, name: &str) -> Result<&'a [[f32; N]]> {
    let rows = record.rows::<f32, N>(name)?;
    ensure!(
        rows.as_flattened().iter().all(|at| at.abs() < MAX_COORDINATE),
        "{name} is out of range"
    );
    Ok(rows)
}
