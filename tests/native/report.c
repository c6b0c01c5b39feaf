// Runs any model on raw pixels with any options, and prints every field of the result as JSON.
//
//     report MODEL PIXELS width=640 height=480 format=2 threshold=0.5 region=0,0,90,90 ...

#include <dotboost.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

static char **arguments;

// The text after "name=", or null.
static const char *text(const char *name) {
    for (char **each = arguments; *each; each++) {
        size_t length = strlen(name);
        if (!strncmp(*each, name, length) && (*each)[length] == '=') return *each + length + 1;
    }
    return NULL;
}

static double number(const char *name, double otherwise) {
    return text(name) ? atof(text(name)) : otherwise;
}

static const DotboostBox *region(void) {
    static DotboostBox box;
    if (!text("region")) return NULL;
    CHECK(sscanf(text("region"), "%f,%f,%f,%f", &box.x0, &box.y0, &box.x1, &box.y1) == 4);
    return &box;
}

static const float *pair(const char *name, float *values) {
    if (!text(name)) return NULL;
    CHECK(sscanf(text(name), "%f,%f", &values[0], &values[1]) == 2);
    return values;
}

static DotboostResults *detect(const DotboostModel *model, const DotboostImage *image) {
    DotboostDetectOptions options;
    OK(dotboost_detect_options_init(&options, sizeof options));
    options.threshold = (float)number("threshold", options.threshold);
    options.min_size = (float)number("min_size", options.min_size);
    options.max_size = (float)number("max_size", options.max_size);
    options.region = region();
    options.prior = text("prior") ? load(text("prior")) : NULL;
    DotboostResults *results;
    OK(dotboost_detect(model, image, &options, &results));
    return results;
}

static DotboostResults *match(const DotboostModel *model, const DotboostImage *image) {
    DotboostMatchOptions options;
    size_t size;
    OK(dotboost_match_options_init(&options, sizeof options));
    options.threshold = (float)number("threshold", options.threshold);
    options.max_matches = (size_t)number("max_matches", (double)options.max_matches);
    options.region = region();
    options.mask = text("mask") ? read_file(text("mask"), &size) : NULL;
    float angles[2], scales[2];
    options.angles = pair("angles", angles);
    options.scales = pair("scales", scales);
    size_t class_id = (size_t)number("class_id", 0);
    if (text("class_id")) options.classes = &class_id, options.class_count = 1;
    options.calibration = text("calibration") ? load(text("calibration")) : NULL;
    DotboostResults *results;
    OK(dotboost_match(model, image, &options, &results));
    return results;
}

static void print_box(DotboostBox box) {
    printf("{\"xyxy\": [%.17g, %.17g, %.17g, %.17g]", box.x0, box.y0, box.x1, box.y1);
}

static void print_field(const char *name, const void *values, size_t size) {
    printf(", \"%s\": [", name);
    for (size_t i = 0; i < size / sizeof(double); i++) {
        printf("%s%.17g", i ? ", " : "", ((const double *)values)[i]);
    }
    printf("]");
}
#define PRINT(field) print_field(#field, &found->field, sizeof found->field)

static void print_object(const DotboostModel *model, const DotboostObject *found) {
    print_box(found->box);
    printf(", \"confidence\": %.17g, \"class_id\": %zu", found->confidence, found->class_id);
    printf(", \"name\": \"%s\"", dotboost_model_class_name(model, found->class_id));
    PRINT(corners), PRINT(center), PRINT(angle), PRINT(scale), PRINT(matrix), PRINT(residual);
    PRINT(homography);
    printf(", \"template_id\": %zu", found->template_id);
    if (!isnan(found->world_angle)) PRINT(world_center), PRINT(world_angle);
    puts("}");
}

int main(int argc, char **argv) {
    CHECK(argc > 3);
    arguments = argv + 3;
    DotboostModel *model = load(argv[1]);
    size_t size;
    DotboostImage image = {0};
    image.data = read_file(argv[2], &size);
    image.width = (size_t)number("width", 0);
    image.height = (size_t)number("height", 0);
    image.stride = (size_t)number("stride", 0);
    image.format = (int32_t)number("format", 0);
    image.sample = (int32_t)number("sample", 0);
    image.black = number("black", 0);
    image.white = number("white", 0);

    DotboostKind kind = dotboost_model_kind(model);
    if (kind == DOTBOOST_KIND_PRIOR) {
        size_t count = (size_t)number("n", 1000);
        DotboostBox *boxes = malloc(count * sizeof *boxes);
        OK(dotboost_propose(model, &image, (uint64_t)number("seed", 0), boxes, count));
        for (size_t i = 0; i < count; i++) print_box(boxes[i]), puts("}");
        return 0;
    }
    DotboostResults *results = (kind == DOTBOOST_KIND_MATCHER ? match : detect)(model, &image);
    for (size_t i = 0; i < dotboost_results_count(results); i++) {
        print_object(model, dotboost_results_get(results, i));
    }
    return 0;
}
