/* How far some values lie from reference values, gathered a chunk at a time. */
#ifndef TWI_COMPARE_STATISTICS_H
#define TWI_COMPARE_STATISTICS_H

#include "cache/report.h"

/* Pairs that are not both finite are left out, but for `largest_error`. */
typedef struct twi_statistics {
    uint64_t count;
    uint64_t zeroed; /* Values that are 0 where their reference is not. */
    double largest_error, squared_error;
    /* Sums about the means, since plain sums of squares lose the variance of values near 1. */
    double value_mean, reference_mean;
    double value_spread, reference_spread, joint_spread;
} twi_statistics;

void twi_statistics_add(twi_statistics *statistics, const double *values, const double *references,
                        size_t count);
void twi_statistics_merge(twi_statistics *statistics, const twi_statistics *part);
/* The root of the squared errors' sum over that of the references' squares. */
double twi_relative_rms_error(const twi_statistics *statistics);
/* Pearson's correlation. Without variance: 1 if there is no error, or else 0. */
double twi_pcc(const twi_statistics *statistics);
/* Adds relative_rms_error, largest_error and pcc to an open object. */
void twi_json_statistics(twi_json *json, const twi_statistics *statistics);
/* Three or four digits, whatever the locale: "0.0312", "1.53e-05". */
twi_label twi_short_label(double value);

#endif
