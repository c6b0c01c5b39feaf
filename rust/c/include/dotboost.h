// dotboost: find objects in images on a plain CPU, with models trained in Python.
//
// Errors.     A call that can fail returns a DotboostStatus, and dotboost_last_error() says why.
//             A null pointer is an error, not a crash, unless the call gives it a meaning.
// Ownership.  Free each model and each list of results once, with its own function. The library
//             keeps no pointer of yours after a call returns.
// Threads.    A model never changes, so any number of threads may use one at once.
// Positions.  They count pixel edges from the image's top left corner, with y pointing down.
// Versions.   Structs grow only at their ends, so a built program works with a newer library.


#ifndef DOTBOOST_H
#define DOTBOOST_H

// Written by cbindgen from rust/c/src. To renew it, see rust/c/tests/header.rs.

#include <stddef.h>
#include <stdint.h>

// In place of a threshold or a size: the model's own.
#define DOTBOOST_DEFAULT -1

// Whether a call succeeded, or else the broad cause of its failure.
enum DotboostStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    DOTBOOST_STATUS_OK = 0,
    // An argument breaks a stated rule or limit.
    DOTBOOST_STATUS_INVALID_INPUT = 1,
    // The bytes are not a model, or it is damaged or from a newer version.
    DOTBOOST_STATUS_INVALID_MODEL = 2,
    // A file could not be read.
    DOTBOOST_STATUS_IO = 3,
    // There is not enough memory for an image of this size.
    DOTBOOST_STATUS_OUT_OF_MEMORY = 4,
    // A fault in the library. Please report it, with the message.
    DOTBOOST_STATUS_INTERNAL = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum DotboostStatus DotboostStatus;
#else
typedef int32_t DotboostStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a model does.
enum DotboostKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The kind of a null pointer.
    DOTBOOST_KIND_NONE = 0,
    // For dotboost_detect().
    DOTBOOST_KIND_DETECTOR = 1,
    // For dotboost_match().
    DOTBOOST_KIND_MATCHER = 2,
    // For dotboost_propose().
    DOTBOOST_KIND_PRIOR = 3,
    // For dotboost_to_world(), and the options of dotboost_match().
    DOTBOOST_KIND_CALIBRATION = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum DotboostKind DotboostKind;
#else
typedef int32_t DotboostKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The channels of a pixel, in order. Alpha is ignored.
enum DotboostFormat
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    DOTBOOST_FORMAT_GREY = 1,
    // OpenCV's order. In 8 bits, this and grey are read without a copy.
    DOTBOOST_FORMAT_BGR = 2,
    DOTBOOST_FORMAT_RGB = 3,
    DOTBOOST_FORMAT_BGRA = 4,
    DOTBOOST_FORMAT_RGBA = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum DotboostFormat DotboostFormat;
#else
typedef int32_t DotboostFormat;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The type of one channel of one pixel, in the machine's byte order.
enum DotboostSample
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    DOTBOOST_SAMPLE_U8 = 0,
    // Also for cameras that fill only 10, 12 or 14 of the bits.
    DOTBOOST_SAMPLE_U16 = 1,
    DOTBOOST_SAMPLE_I16 = 2,
    DOTBOOST_SAMPLE_F32 = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum DotboostSample DotboostSample;
#else
typedef int32_t DotboostSample;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A model of any kind. It keeps the memory that its largest frame needed, until it is freed.
typedef struct DotboostModel DotboostModel;

// The objects in one image, best first. It may outlive the model and the image.
typedef struct DotboostResults DotboostResults;

// An upright box.
typedef struct DotboostBox {
    float x0;
    float y0;
    float x1;
    float y1;
} DotboostBox;

// What dotboost_detect() looks for. Fill it with dotboost_detect_options_init() first.
typedef struct DotboostDetectOptions {
    size_t struct_size;
    // The least confidence to report; 0 gives every candidate.
    float threshold;
    // The smallest object, as the square root of its box's area in pixels. Larger is faster.
    float min_size;
    // The largest object. By default there is no limit.
    float max_size;
    // A box to search, or null for the whole image.
    const struct DotboostBox *region;
    // A context prior, to search only the places and sizes that it finds likely; or null.
    const struct DotboostModel *prior;
} DotboostDetectOptions;

// What dotboost_match() looks for. Fill it with dotboost_match_options_init() first.
typedef struct DotboostMatchOptions {
    size_t struct_size;
    // The least confidence to report; 0 gives every candidate.
    float threshold;
    // Stop at this many matches, or 0 for no limit.
    size_t max_matches;
    // A box that a match's middle must lie in, or null.
    const struct DotboostBox *region;
    // In place of `region`: width * height bytes, row by row, that are not 0 in the region.
    const uint8_t *mask;
    // The least and the greatest angle in degrees, within those that were added; or null.
    const float *angles;
    // The same for scale.
    const float *scales;
    // The ids of the classes to look for, or null for all.
    const size_t *classes;
    size_t class_count;
    // A calibration, to allow for the lens and the slant and to give world positions; or null.
    // Angles and scales are then those of the frame as seen from straight above.
    const struct DotboostModel *calibration;
} DotboostMatchOptions;

// An object that a detector or a matcher found. From a detector, the fields after `angle` are 0.
typedef struct DotboostObject {
    // Its upright box. A detector's is within the image, and a matcher's bounds the corners.
    struct DotboostBox box;
    // From 0 to 1.
    float confidence;
    // For dotboost_model_class_name().
    size_t class_id;
    // As x and y, clockwise: the template's own corners from its top left, or those of an oriented
    // detector's turned box. Otherwise those of `box`.
    double corners[4][2];
    // Where the template's origin lies, or the middle of a detector's corners.
    double center[2];
    // Degrees, counter-clockwise on screen: the template's turn, or the direction of a turned
    // box's long side. Otherwise 0.
    double angle;
    // The object's size over the template's.
    double scale;
    // The map from template to scene. It counts pixel centres, as OpenCV's warpPerspective does.
    double homography[3][3];
    // The nearest affine map, for warpAffine.
    double matrix[2][3];
    // The edges' RMS misfit, in pixels.
    double residual;
    // Which template it matched, counted in the order in which they were added.
    size_t template_id;
    // Where the template's origin lies on the calibration's plane. Without one, a match has NaN.
    double world_center[2];
    // Degrees from the world's x axis, counter-clockwise on screen; or likewise NaN.
    double world_angle;
} DotboostObject;

// Pixels that you own. Start from all zeros, and set the fields that you need.
typedef struct DotboostImage {
    // The top left pixel.
    const void *data;
    size_t width;
    size_t height;
    // Bytes from the start of a row to the start of the next, or 0 if there are no gaps.
    size_t stride;
    // A DotboostFormat.
    int32_t format;
    // A DotboostSample.
    int32_t sample;
    // The value of black, if samples are deeper than 8 bits. If it and `white` are 0, the scale
    // is the model's own if it has one, or else follows each frame's values.
    double black;
    // The value of white.
    double white;
} DotboostImage;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "1.2.3".
const char *dotboost_version(void);

// The instruction set in use, such as "avx2".
const char *dotboost_simd_level(void);

// Sets how many threads share one large image, for the whole process. Zero, the default, is one
// per core. With 1 the library starts no thread. Results do not depend on it.
void dotboost_set_num_threads(size_t count);

// Why this thread's latest failed call failed, in UTF-8. It is never null, and lasts until
// another call fails on this thread.
const char *dotboost_last_error(void);

// Reads a model file. It holds only data, all of which is checked. On Windows the path is UTF-8.
// On failure, `*model` is null.
DotboostStatus dotboost_model_load(const char *path, struct DotboostModel **model);

// The same from the bytes of a model file, which you may free afterwards.
DotboostStatus dotboost_model_from_bytes(const void *bytes,
                                         size_t size,
                                         struct DotboostModel **model);

// Frees a model that no thread is using. Null is ignored.
void dotboost_model_free(struct DotboostModel *model);

// What kind of model the file held.
DotboostKind dotboost_model_kind(const struct DotboostModel *model);

// The number of its classes, or 0 for a null pointer.
size_t dotboost_model_class_count(const struct DotboostModel *model);

// The name of a class in UTF-8, or null if there is none. It lasts as long as the model.
const char *dotboost_model_class_name(const struct DotboostModel *model, size_t class_id);

// The least confidence that a detector or a matcher reports by default. Otherwise 0.
float dotboost_model_threshold(const struct DotboostModel *model);

// Sets every option to its default. Pass `sizeof *options` as the size.
DotboostStatus dotboost_detect_options_init(struct DotboostDetectOptions *options, size_t size);

// Sets every option to its default. Pass `sizeof *options` as the size.
DotboostStatus dotboost_match_options_init(struct DotboostMatchOptions *options, size_t size);

// The number of objects, or 0 for a null pointer.
size_t dotboost_results_count(const struct DotboostResults *results);

// One object, or null if there is none. It lasts as long as the results. Ask for each in turn:
// a newer library's objects may lie further apart than your header says.
const struct DotboostObject *dotboost_results_get(const struct DotboostResults *results,
                                                  size_t index);

// Frees results. Null is ignored.
void dotboost_results_free(struct DotboostResults *results);

// Finds objects with a detector. `options` may be null. On failure, `*results` is null.
DotboostStatus dotboost_detect(const struct DotboostModel *detector,
                               const struct DotboostImage *image,
                               const struct DotboostDetectOptions *options,
                               struct DotboostResults **results);

// Finds objects with a matcher. `options` may be null. On failure, `*results` is null.
DotboostStatus dotboost_match(const struct DotboostModel *matcher,
                              const struct DotboostImage *image,
                              const struct DotboostMatchOptions *options,
                              struct DotboostResults **results);

// Fills `boxes` with `count` likely boxes from a context prior, in no order. They may reach past
// the image's edge. The same image and seed give the same boxes.
DotboostStatus dotboost_propose(const struct DotboostModel *prior,
                                const struct DotboostImage *image,
                                uint64_t seed,
                                struct DotboostBox *boxes,
                                size_t count);

// Finds where pixels lie on a calibration's plane. Both arrays hold `count` pairs of x and y, and
// they may be one array. A pixel that shows none of the plane gives NaN.
DotboostStatus dotboost_to_world(const struct DotboostModel *calibration,
                                 const double *pixels,
                                 double *world,
                                 size_t count);

// The reverse. A point behind the camera gives NaN.
DotboostStatus dotboost_to_pixels(const struct DotboostModel *calibration,
                                  const double *world,
                                  double *pixels,
                                  size_t count);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* DOTBOOST_H */
