// Checks and file reading for the C tests.

#include <dotboost.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) check(!!(condition), #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == DOTBOOST_STATUS_OK)

static void check(int holds, const char *text, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, text, dotboost_last_error());
    exit(1);
}

static DotboostModel *load(const char *path) {
    DotboostModel *model;
    OK(dotboost_model_load(path, &model));
    return model;
}

static unsigned char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    CHECK(file && !fseek(file, 0, SEEK_END));
    *size = (size_t)ftell(file);
    rewind(file);
    unsigned char *bytes = malloc(*size);
    CHECK(bytes && fread(bytes, 1, *size, file) == *size && !fclose(file));
    return bytes;
}
