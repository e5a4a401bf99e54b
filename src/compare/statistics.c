#include "compare/statistics.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static twi_statistics measure(const double *values, const double *references, size_t count) {
    twi_statistics part = {0};
    for (size_t i = 0; i < count; i++) {
        const double error = fabs(values[i] - references[i]);
        if (!isfinite(error)) {
            const bool agree =
                values[i] == references[i] || (isnan(values[i]) && isnan(references[i]));
            part.largest_error = agree ? part.largest_error : INFINITY;
            continue;
        }
        part.count++;
        part.zeroed += (references[i] != 0) & (values[i] == 0);
        part.largest_error = error > part.largest_error ? error : part.largest_error;
        part.squared_error += error * error;
        part.value_mean += values[i];
        part.reference_mean += references[i];
    }
    part.value_mean /= (double)part.count;
    part.reference_mean /= (double)part.count;
    for (size_t i = 0; i < count; i++) {
        if (isfinite(values[i] - references[i])) {
            const double value = values[i] - part.value_mean;
            const double reference = references[i] - part.reference_mean;
            part.value_spread += value * value;
            part.reference_spread += reference * reference;
            part.joint_spread += value * reference;
        }
    }
    return part;
}

void twi_statistics_merge(twi_statistics *statistics, const twi_statistics *part) {
    statistics->largest_error = fmax(statistics->largest_error, part->largest_error);
    if (part->count == 0) {
        return;
    }
    const double share = (double)part->count / (double)(statistics->count + part->count);
    const double weight = (double)statistics->count * share;
    const double value_shift = part->value_mean - statistics->value_mean;
    const double reference_shift = part->reference_mean - statistics->reference_mean;
    statistics->value_spread += part->value_spread + weight * value_shift * value_shift;
    statistics->reference_spread +=
        part->reference_spread + weight * reference_shift * reference_shift;
    statistics->joint_spread += part->joint_spread + weight * value_shift * reference_shift;
    statistics->value_mean += share * value_shift;
    statistics->reference_mean += share * reference_shift;
    statistics->count += part->count;
    statistics->zeroed += part->zeroed;
    statistics->squared_error += part->squared_error;
}

void twi_statistics_add(twi_statistics *statistics, const double *values, const double *references,
                        size_t count) {
    const twi_statistics part = measure(values, references, count);
    twi_statistics_merge(statistics, &part);
}

double twi_relative_rms_error(const twi_statistics *statistics) {
    const double mean = statistics->reference_mean;
    const double squares = statistics->reference_spread + (double)statistics->count * mean * mean;
    const double error =
        statistics->squared_error == 0 ? 0 : sqrt(statistics->squared_error / squares);
    return isnan(error) || isinf(statistics->largest_error) ? INFINITY : error;
}

double twi_pcc(const twi_statistics *statistics) {
    if (isinf(statistics->largest_error)) {
        return 0;
    }
    const double scale = sqrt(statistics->value_spread) * sqrt(statistics->reference_spread);
    if (statistics->squared_error == 0 || scale == 0) {
        return statistics->squared_error == 0;
    }
    return fmax(-1, fmin(statistics->joint_spread / scale, 1));
}

void twi_json_statistics(twi_json *json, const twi_statistics *statistics) {
    twi_json_double(json, "relative_rms_error", twi_relative_rms_error(statistics));
    twi_json_double(json, "largest_error", statistics->largest_error);
    twi_json_double(json, "pcc", twi_pcc(statistics));
}

twi_label twi_short_label(double value) {
    twi_label label;
    snprintf(label.text, sizeof label.text, "%.3g", value);
    char *comma = strchr(label.text, ',');
    if (comma) {
        *comma = '.';
    }
    return label;
}
