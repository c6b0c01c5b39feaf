// Prints "x0 y0 x1 y1 confidence name" for each object that a detector or a matcher finds.
//
//     cmake -S examples/c -B build && cmake --build build && build/detect MODEL IMAGE.ppm

#include <dotboost.h>
#include <stdio.h>
#include <stdlib.h>

#include "ppm.h"

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: detect MODEL IMAGE.ppm\n");
        return 2;
    }
    DotboostImage image = {0};
    void *pixels = read_ppm(argv[2], &image);
    if (!pixels) {
        fprintf(stderr, "cannot read %s as a binary PPM or PGM file\n", argv[2]);
        return 1;
    }

    DotboostModel *model = NULL;
    DotboostResults *results = NULL;
    DotboostStatus status = dotboost_model_load(argv[1], &model);
    if (status == DOTBOOST_STATUS_OK) {
        status = dotboost_model_kind(model) == DOTBOOST_KIND_MATCHER
                     ? dotboost_match(model, &image, NULL, &results)
                     : dotboost_detect(model, &image, NULL, &results);
    }
    if (status != DOTBOOST_STATUS_OK) {
        fprintf(stderr, "%s\n", dotboost_last_error());
    }
    for (size_t i = 0; i < dotboost_results_count(results); i++) {
        const DotboostObject *found = dotboost_results_get(results, i);
        printf("%.2f %.2f %.2f %.2f %.4f %s\n", found->box.x0, found->box.y0, found->box.x1,
               found->box.y1, found->confidence, dotboost_model_class_name(model, found->class_id));
    }

    dotboost_results_free(results);
    dotboost_model_free(model);
    free(pixels);
    return status != DOTBOOST_STATUS_OK;
}
