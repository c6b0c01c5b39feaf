#include "ppm.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

// The header's next number, with the one space that ends it; or 0 if it is not from 1 to 65535.
static size_t read_number(FILE *file) {
    int c = fgetc(file);
    for (int in_comment = 0; c != EOF && (in_comment || c == '#' || isspace(c)); c = fgetc(file)) {
        in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
    }
    size_t number = 0;
    for (; isdigit(c) && number <= UINT16_MAX; c = fgetc(file)) {
        number = 10 * number + (size_t)(c - '0');
    }
    return isspace(c) && number <= UINT16_MAX ? number : 0;
}

static void *read_pixels(FILE *file, DotboostImage *image) {
    int kind = fgetc(file) == 'P' ? fgetc(file) : 0;
    size_t width = read_number(file), height = read_number(file), white = read_number(file);
    if ((kind != '5' && kind != '6') || !width || !height || !white) {
        return NULL;
    }
    int deep = white > UINT8_MAX;
    size_t row = width * (kind == '6' ? 3 : 1) * (deep ? 2 : 1);
    unsigned char *bytes = calloc(height, row);
    if (!bytes || fread(bytes, row, height, file) != height) {
        free(bytes);
        return NULL;
    }
    for (size_t i = 0; deep && i < row * height; i += 2) {  // The file is big-endian.
        *(uint16_t *)(bytes + i) = (uint16_t)(bytes[i] << 8 | bytes[i + 1]);
    }
    image->data = bytes;
    image->width = width;
    image->height = height;
    image->stride = row;
    image->format = kind == '6' ? DOTBOOST_FORMAT_RGB : DOTBOOST_FORMAT_GREY;
    image->sample = deep ? DOTBOOST_SAMPLE_U16 : DOTBOOST_SAMPLE_U8;
    return bytes;
}

void *read_ppm(const char *path, DotboostImage *image) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        return NULL;
    }
    void *pixels = read_pixels(file, image);
    fclose(file);
    return pixels;
}
