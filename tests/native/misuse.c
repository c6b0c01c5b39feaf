// What a careless or an older program does to the library. It is meant to run under valgrind.
//
//     misuse DETECTOR MATCHER PRIOR CALIBRATION SCENE.ppm

#include <dotboost.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "../../examples/c/ppm.h"
#include "support.h"

// The call fails with this status, and a message that has these words.
#define FAILS(call, status, words) \
    CHECK((call) == DOTBOOST_STATUS_##status && strstr(dotboost_last_error(), words))
#define REFUSED(call, words) FAILS(call, INVALID_INPUT, words)

static DotboostModel *detector, *matcher, *prior, *calibration;
static DotboostImage scene;

static void null_pointers(void) {
    DotboostModel *model = detector;
    DotboostResults *results = (DotboostResults *)&scene;
    DotboostBox box;
    REFUSED(dotboost_model_load(NULL, &model), "path is null");
    CHECK(model == NULL);
    REFUSED(dotboost_model_load("a", NULL), "model is null");
    REFUSED(dotboost_model_from_bytes(NULL, 9, &model), "bytes is null");
    REFUSED(dotboost_detect(NULL, &scene, NULL, &results), "detector is null");
    CHECK(results == NULL);
    REFUSED(dotboost_detect(detector, NULL, NULL, &results), "image is null");
    REFUSED(dotboost_detect(detector, &scene, NULL, NULL), "results is null");
    REFUSED(dotboost_match(NULL, &scene, NULL, &results), "matcher is null");
    REFUSED(dotboost_match(matcher, NULL, NULL, &results), "image is null");
    REFUSED(dotboost_match(matcher, &scene, NULL, NULL), "results is null");
    REFUSED(dotboost_propose(NULL, &scene, 0, &box, 1), "prior is null");
    REFUSED(dotboost_propose(prior, &scene, 0, NULL, 1), "boxes is null");
    OK(dotboost_propose(prior, &scene, 0, NULL, 0));
    REFUSED(dotboost_detect_options_init(NULL, sizeof(DotboostDetectOptions)), "options is null");
    CHECK(dotboost_model_kind(NULL) == DOTBOOST_KIND_NONE && dotboost_model_threshold(NULL) == 0);
    CHECK(dotboost_model_class_count(NULL) == 0 && !dotboost_model_class_name(NULL, 0));
    CHECK(!dotboost_model_class_name(detector, dotboost_model_class_count(detector)));
    CHECK(dotboost_results_count(NULL) == 0 && !dotboost_results_get(NULL, 0));
    dotboost_model_free(NULL);
    dotboost_results_free(NULL);
}

static void wrong_kinds(void) {
    DotboostResults *results;
    DotboostBox box;
    REFUSED(dotboost_detect(matcher, &scene, NULL, &results), "a detector, got a matcher");
    REFUSED(dotboost_match(prior, &scene, NULL, &results), "a matcher, got a prior");
    REFUSED(dotboost_propose(detector, &scene, 0, &box, 1), "a prior, got a detector");
}

static void bad_images(void) {
    DotboostImage image;
    DotboostResults *results;
#define REFUSED_WITH(change, words) \
    (image = scene, change, REFUSED(dotboost_detect(detector, &image, NULL, &results), words))
    REFUSED_WITH(image.data = NULL, "data is null");
    REFUSED_WITH(image.width = 0, "empty");
    REFUSED_WITH(image.height = 0, "empty");
    REFUSED_WITH(image.width = SIZE_MAX, "stride");
    REFUSED_WITH(image.height = SIZE_MAX, "negative");
    REFUSED_WITH(image.stride = scene.width, "stride");
    REFUSED_WITH(image.stride = 0 - scene.stride, "negative");
    REFUSED_WITH(image.format = 0, "DotboostFormat");
    REFUSED_WITH(image.format = -7, "DotboostFormat");
    REFUSED_WITH(image.sample = 99, "DotboostSample");
    REFUSED_WITH(image.white = NAN, "range");
    REFUSED_WITH((image.sample = DOTBOOST_SAMPLE_U16, image.width = 9, image.stride = 55), "whole");
    REFUSED_WITH((image.sample = DOTBOOST_SAMPLE_U16, image.width = 9,
                  image.data = (const char *)scene.data + 1), "aligned");
}

// Valgrind sees any use of the padding, which is never written, and any read past the last pixel.
static void tight_buffers(void) {
    const size_t sides[][2] = {{1, 1}, {2, 67}, {67, 2}, {97, 75}};
    for (size_t i = 0; i < 4 * 3; i++) {
        size_t width = sides[i % 4][0], height = sides[i % 4][1];
        size_t channels = i / 4 ? 2 + i / 4 : 1, row = width * channels, stride = row + 5;
        unsigned char *pixels = malloc(stride * (height - 1) + row);
        for (size_t y = 0; y < height; y++) {
            memcpy(pixels + y * stride, (const char *)scene.data + y * scene.stride, row);
        }
        const int32_t formats[] = {DOTBOOST_FORMAT_GREY, DOTBOOST_FORMAT_BGR, DOTBOOST_FORMAT_RGBA};
        DotboostImage image = {pixels, width, height, stride, formats[i / 4], 0, 0, 0};
        DotboostResults *detected, *matched;
        DotboostBox boxes[3];
        OK(dotboost_detect(detector, &image, NULL, &detected));
        OK(dotboost_match(matcher, &image, NULL, &matched));
        OK(dotboost_propose(prior, &image, 0, boxes, 3));
        dotboost_results_free(detected);
        dotboost_results_free(matched);
        free(pixels);
    }
}

static void bad_options(void) {
    DotboostResults *results;
    DotboostDetectOptions options = {0};
    REFUSED(dotboost_detect(detector, &scene, &options, &results), "not initialised");
    REFUSED(dotboost_detect_options_init(&options, sizeof options + 8), "newer");
    OK(dotboost_detect_options_init(&options, sizeof options));
    options.threshold = NAN;
    REFUSED(dotboost_detect(detector, &scene, &options, &results), "threshold");
    options.threshold = DOTBOOST_DEFAULT;
    options.prior = matcher;
    REFUSED(dotboost_detect(detector, &scene, &options, &results), "a prior, got a matcher");

    DotboostMatchOptions both;
    DotboostBox inverted = {50, 50, 10, 10};
    OK(dotboost_match_options_init(&both, sizeof both));
    both.region = &inverted;
    REFUSED(dotboost_match(matcher, &scene, &both, &results), "region");
    both.mask = scene.data;
    REFUSED(dotboost_match(matcher, &scene, &both, &results), "not both");
    OK(dotboost_match_options_init(&both, sizeof both));
    both.class_count = 1;
    REFUSED(dotboost_match(matcher, &scene, &both, &results), "classes is null");
    both.class_count = 0;
    both.calibration = prior;
    REFUSED(dotboost_match(matcher, &scene, &both, &results), "a calibration, got a prior");
    DotboostImage narrower = scene;
    narrower.width = 319;
    both.calibration = calibration;
    REFUSED(dotboost_match(matcher, &narrower, &both, &results), "for images of 320 x 240");
}

// A program built with a header whose options ended before `region`.
static void shorter_options(void) {
    size_t size = offsetof(DotboostMatchOptions, region), most = 1;
    char *options = malloc(size);
    DotboostResults *results;
    OK(dotboost_match_options_init((DotboostMatchOptions *)options, size));
    memcpy(options + offsetof(DotboostMatchOptions, max_matches), &most, sizeof most);
    OK(dotboost_match(matcher, &scene, (DotboostMatchOptions *)options, &results));
    CHECK(dotboost_results_count(results) == 1 && !dotboost_results_get(results, 1));
    dotboost_results_free(results);
    free(options);
}

// The calibration takes (320, 240) to (80, 60).
static void points(void) {
    double xy[] = {320, 240, NAN, 0};
    CHECK(dotboost_model_kind(calibration) == DOTBOOST_KIND_CALIBRATION);
    OK(dotboost_to_world(calibration, xy, xy, 2));
    CHECK(hypot(xy[0] - 80, xy[1] - 60) < 1e-3 && isnan(xy[2]) && isnan(xy[3]));
    OK(dotboost_to_pixels(calibration, xy, xy + 2, 1));
    CHECK(hypot(xy[2] - 320, xy[3] - 240) < 1e-6);
    OK(dotboost_to_world(calibration, NULL, NULL, 0));
    REFUSED(dotboost_to_world(calibration, NULL, xy, 1), "pixels is null");
    REFUSED(dotboost_to_pixels(calibration, xy, NULL, 1), "pixels is null");
    REFUSED(dotboost_to_world(NULL, xy, xy, 1), "calibration is null");
    REFUSED(dotboost_to_world(matcher, xy, xy, 1), "a calibration, got a matcher");
}

static void damaged_files(const char *path) {
    DotboostModel *model;
    size_t size;
    unsigned char *bytes = read_file(path, &size);
    for (size_t at = 0; at < size; at = 7 * at + 3) {
        FAILS(dotboost_model_from_bytes(bytes, at, &model), INVALID_MODEL, "damaged");
        bytes[at] ^= 1;
        FAILS(dotboost_model_from_bytes(bytes, size, &model), INVALID_MODEL, "damaged");
        bytes[at] ^= 1;
    }
    OK(dotboost_model_from_bytes(bytes, size, &model));
    free(bytes);
    CHECK(strlen(dotboost_model_class_name(model, 0)) > 0);
    dotboost_model_free(model);
    FAILS(dotboost_model_load("no such\xff file", &model), IO, "no such");
    FAILS(dotboost_model_load(".", &model), IO, "not a file");
}

static void *detect_alone(void *results) {
    CHECK(!*dotboost_last_error());  // Another thread's message is not ours.
    REFUSED(dotboost_detect(NULL, &scene, NULL, results), "null");
    OK(dotboost_detect(detector, &scene, NULL, results));
    return NULL;
}

static void shared_by_threads(void) {
    pthread_t threads[3];
    DotboostResults *results[3];
    for (int i = 0; i < 3; i++) CHECK(!pthread_create(&threads[i], NULL, detect_alone, &results[i]));
    for (int i = 0; i < 3; i++) CHECK(!pthread_join(threads[i], NULL));
    dotboost_model_free(detector);  // Results outlive their model.
    for (int i = 2; i >= 0; i--) {
        const DotboostObject *first = dotboost_results_get(results[0], 0);
        const DotboostObject *own = dotboost_results_get(results[i], 0);
        CHECK(own && !memcmp(&own->box, &first->box, sizeof own->box));
        CHECK(dotboost_results_count(results[i]) == dotboost_results_count(results[0]));
        dotboost_results_free(results[i]);
    }
}

int main(int argc, char **argv) {
    CHECK(argc == 6);
    dotboost_set_num_threads(1);
    detector = load(argv[1]), matcher = load(argv[2]), prior = load(argv[3]);
    calibration = load(argv[4]);
    void *pixels = read_ppm(argv[5], &scene);
    CHECK(pixels && dotboost_model_threshold(matcher) > 0);

    null_pointers();
    wrong_kinds();
    bad_images();
    tight_buffers();
    bad_options();
    shorter_options();
    points();
    for (int i = 1; i <= 3; i++) damaged_files(argv[i]);
    shared_by_threads();

    dotboost_model_free(matcher);
    dotboost_model_free(prior);
    dotboost_model_free(calibration);
    free(pixels);
    printf("%s %s\n", dotboost_version(), dotboost_simd_level());
    return 0;
}
