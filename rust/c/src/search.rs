//! Running each kind of model on an image.

use std::mem::MaybeUninit;

use dotboost::{DetectOptions, Image, MatchOptions, Model, Rect, Region, Result};

use crate::image::DotboostImage;
use crate::model::DotboostModel;
use crate::options::{DotboostDetectOptions, DotboostMatchOptions, Options, given};
use crate::pointers::{check_array, hand_over, invalid, required, slice};
use crate::results::{DotboostBox, DotboostResults};
use crate::status::{DotboostStatus, guarded};

/// The windows that a prior proposes to steer a detector, as in Python's `detect(prior=...)`.
const PRIOR_WINDOWS: usize = 1000;

/// Finds objects with a detector. `options` may be null. On failure, `*results` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dotboost_detect(
    detector: Option<&DotboostModel>,
    image: Option<&DotboostImage>,
    options: *const DotboostDetectOptions,
    results: Option<&mut MaybeUninit<*mut DotboostResults>>,
) -> DotboostStatus {
    let detect = || {
        let handle = required("detector", detector)?;
        let Model::Detector(detector) = &handle.model else {
            return Err(handle.is_not("detector"));
        };
        // SAFETY: the caller vouches for the image, the options and the pointers in them.
        let (image, region, prior, options) = unsafe {
            let options = DotboostDetectOptions::read(options)?;
            (DotboostImage::view(image)?, options.region.as_ref(), options.prior.as_ref(), options)
        };
        let proposals = prior.map(|prior| propose(prior, &image, PRIOR_WINDOWS, 0)).transpose()?;
        let options = DetectOptions {
            threshold: given(options.threshold),
            min_size: given(options.min_size),
            max_size: given(options.max_size),
            region: region.map(Rect::from),
            proposals: proposals.as_deref(),
        };
        detector.detect(&image, &options).map(DotboostResults::new)
    };
    guarded(|| hand_over("results", results, detect))
}

/// Finds objects with a matcher. `options` may be null. On failure, `*results` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dotboost_match(
    matcher: Option<&DotboostModel>,
    image: Option<&DotboostImage>,
    options: *const DotboostMatchOptions,
    results: Option<&mut MaybeUninit<*mut DotboostResults>>,
) -> DotboostStatus {
    let find = || {
        let handle = required("matcher", matcher)?;
        let Model::Matcher(matcher) = &handle.model else {
            return Err(handle.is_not("matcher"));
        };
        // SAFETY: the caller vouches for the image and the options.
        let (image, options) =
            unsafe { (DotboostImage::view(image)?, DotboostMatchOptions::read(options)?) };
        // SAFETY: and for the pointers in the options.
        let options = unsafe { match_options(&options, &image) }?;
        matcher.find(&image, &options).map(DotboostResults::new)
    };
    guarded(|| hand_over("results", results, find))
}

/// Fills `boxes` with `count` likely boxes from a context prior, in no order. They may reach past
/// the image's edge. The same image and seed give the same boxes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dotboost_propose(
    prior: Option<&DotboostModel>,
    image: Option<&DotboostImage>,
    seed: u64,
    boxes: *mut DotboostBox,
    count: usize,
) -> DotboostStatus {
    guarded(|| {
        if count > 0 {
            check_array("boxes", boxes, count)?;
        }
        // SAFETY: the caller vouches for the image.
        let image = unsafe { DotboostImage::view(image) }?;
        for (at, window) in (0..count).zip(propose(required("prior", prior)?, &image, count, seed)?)
        {
            // SAFETY: the caller gives room for `count` boxes.
            unsafe { boxes.add(at).write(window.into()) };
        }
        Ok(())
    })
}

fn propose(handle: &DotboostModel, image: &Image, count: usize, seed: u64) -> Result<Vec<Rect>> {
    match &handle.model {
        Model::ContextPrior(prior) => prior.propose(image, count, seed),
        _ => Err(handle.is_not("prior")),
    }
}

/// # Safety
/// Each pointer in the options must be null, or lead to what its field says.
unsafe fn match_options<'a>(
    options: &DotboostMatchOptions,
    image: &Image,
) -> Result<MatchOptions<'a>> {
    let has_classes = !options.classes.is_null() || options.class_count > 0;
    // SAFETY: the caller vouches for each.
    unsafe {
        let region = match (options.region.as_ref(), options.mask.is_null()) {
            (rect, true) => rect.map(|rect| Region::Rect(rect.into())),
            (None, false) => {
                Some(Region::Mask(slice("mask", options.mask, image.width() * image.height())?))
            }
            (Some(_), false) => return Err(invalid("give a region or a mask, not both")),
        };
        Ok(MatchOptions {
            threshold: given(options.threshold),
            max_matches: Some(options.max_matches).filter(|most| *most > 0),
            region,
            angles: options.angles.cast::<[f32; 2]>().as_ref().copied(),
            scales: options.scales.cast::<[f32; 2]>().as_ref().copied(),
            classes: has_classes
                .then(|| slice("classes", options.classes, options.class_count))
                .transpose()?,
            calibration: options
                .calibration
                .as_ref()
                .map(DotboostModel::calibration)
                .transpose()?,
        })
    }
}
