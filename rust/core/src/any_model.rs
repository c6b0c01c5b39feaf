//! A model whose kind is known only once its file is read.

use std::path::Path;

use crate::calibration::Calibration;
use crate::detector::Detector;
use crate::error::Result;
use crate::matcher::Matcher;
use crate::model::file;
use crate::prior::ContextPrior;

/// A model of any kind.
#[derive(Debug)]
#[non_exhaustive]
pub enum Model {
    /// Finds objects of a category.
    Detector(Detector),
    /// Finds specific objects, with their poses.
    Matcher(Matcher),
    /// Says where objects are likely to be.
    ContextPrior(ContextPrior),
    /// Turns pixels into positions on a plane.
    Calibration(Calibration),
}

impl Model {
    /// Reads a model file. It holds only data, all of which is checked.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        file::load(path.as_ref(), Self::from_bytes)
    }

    /// Reads the bytes of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let contents = file::decode(bytes)?;
        match contents.kind.as_str() {
            Matcher::KIND => {
                contents.into_model(Matcher::KIND, Matcher::from_record).map(Self::Matcher)
            }
            ContextPrior::KIND => contents
                .into_model(ContextPrior::KIND, ContextPrior::from_record)
                .map(Self::ContextPrior),
            Calibration::KIND => contents
                .into_model(Calibration::KIND, Calibration::from_record)
                .map(Self::Calibration),
            _ => contents.into_model(Detector::KIND, Detector::from_record).map(Self::Detector),
        }
    }

    /// The bytes of its file, in the current format.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::Detector(model) => model.to_bytes(),
            Self::Matcher(model) => model.to_bytes(),
            Self::ContextPrior(model) => model.to_bytes(),
            Self::Calibration(model) => model.to_bytes(),
        }
    }

    /// What its file calls this kind of model, such as `"detector"`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Detector(_) => Detector::KIND,
            Self::Matcher(_) => Matcher::KIND,
            Self::ContextPrior(_) => ContextPrior::KIND,
            Self::Calibration(_) => Calibration::KIND,
        }
    }

    /// The name of each `class_id`. A calibration has none.
    pub fn class_names(&self) -> &[String] {
        match self {
            Self::Detector(model) => model.class_names(),
            Self::Matcher(model) => model.class_names(),
            Self::ContextPrior(model) => model.class_names(),
            Self::Calibration(_) => &[],
        }
    }
}
