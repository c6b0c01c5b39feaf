#ifndef PPM_H
#define PPM_H

#include <dotboost.h>

// Reads a binary PPM or PGM file of 8 or 16 bits, and describes it in `image`.
// Returns its pixels, for the caller to free, or null.
void *read_ppm(const char *path, DotboostImage *image);

#endif
