// Prints "x0 y0 x1 y1 confidence name" for each object in a cv::Mat. It needs the installed library.
//
//     cmake -S examples/cpp -B build && cmake --build build && build/detect MODEL IMAGE

#include <dotboost.h>

#include <cstdio>
#include <map>
#include <memory>
#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>
#include <stdexcept>
#include <string>
#include <vector>

using Model = std::unique_ptr<DotboostModel, decltype(&dotboost_model_free)>;
using Results = std::unique_ptr<DotboostResults, decltype(&dotboost_results_free)>;

static void check(DotboostStatus status) {
    if (status != DOTBOOST_STATUS_OK) throw std::runtime_error(dotboost_last_error());
}

// A view of a matrix's pixels, with no copy. The matrix may be a part of a larger one.
static DotboostImage view(const cv::Mat &mat) {
    static const std::map<int, DotboostFormat> formats{
        {1, DOTBOOST_FORMAT_GREY}, {3, DOTBOOST_FORMAT_BGR}, {4, DOTBOOST_FORMAT_BGRA}};
    static const std::map<int, DotboostSample> samples{{CV_8U, DOTBOOST_SAMPLE_U8},
                                                       {CV_16U, DOTBOOST_SAMPLE_U16},
                                                       {CV_16S, DOTBOOST_SAMPLE_I16},
                                                       {CV_32F, DOTBOOST_SAMPLE_F32}};
    if (!formats.count(mat.channels()) || !samples.count(mat.depth())) {
        throw std::runtime_error("cannot search a matrix of " + cv::typeToString(mat.type()));
    }
    DotboostImage image{};
    image.data = mat.data;
    image.width = static_cast<size_t>(mat.cols);
    image.height = static_cast<size_t>(mat.rows);
    image.stride = mat.step;
    image.format = formats.at(mat.channels());
    image.sample = samples.at(mat.depth());
    return image;
}

static Model load(const char *path) {
    DotboostModel *model;
    check(dotboost_model_load(path, &model));
    return {model, dotboost_model_free};
}

static std::vector<DotboostObject> find(const Model &model, const cv::Mat &mat) {
    const DotboostImage image = view(mat);
    DotboostResults *found;
    check(dotboost_model_kind(model.get()) == DOTBOOST_KIND_MATCHER
              ? dotboost_match(model.get(), &image, nullptr, &found)
              : dotboost_detect(model.get(), &image, nullptr, &found));
    const Results results{found, dotboost_results_free};
    std::vector<DotboostObject> objects;
    for (size_t i = 0; i < dotboost_results_count(found); i++) {
        objects.push_back(*dotboost_results_get(found, i));
    }
    return objects;
}

int main(int argc, char **argv) try {
    if (argc != 3) {
        std::fprintf(stderr, "usage: detect MODEL IMAGE\n");
        return 2;
    }
    const Model model = load(argv[1]);
    const cv::Mat mat = cv::imread(argv[2], cv::IMREAD_ANYCOLOR | cv::IMREAD_ANYDEPTH);
    if (mat.empty()) throw std::runtime_error(std::string("cannot read ") + argv[2]);
    for (const DotboostObject &found : find(model, mat)) {
        const auto [x0, y0, x1, y1] = found.box;
        std::printf("%.2f %.2f %.2f %.2f %.4f %s\n", x0, y0, x1, y1, found.confidence,
                    dotboost_model_class_name(model.get(), found.class_id));
    }
    return 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
