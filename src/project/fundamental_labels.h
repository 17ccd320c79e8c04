// Labels from the data itself: each stretch's class is the band that its fundamental frequency lies in (docs/waves.md).
#pragma once

#include <span>

#include "base/settings.h"
#include "data/dataset.h"
#include "graph/model.h"

namespace smidge {

FundamentalSettings read_fundamental(const SettingValue& table);
// As a TOML table on one line.
std::string literal_of(const FundamentalSettings& settings);

// The samples in one fit.
int span_of(const FundamentalSettings& settings, double rate);

// Replaces the labels and segments of a dataset of one channel, and keeps its groups and sides. Each segment lies in
// the middle of the samples that were fitted for it, and its target is their fundamental in hertz. Bands that are
// rarer than `fewest` fits are left out, with a note.
void label_by_fundamental(Dataset& dataset, const FundamentalSettings& settings, int window, size_t fewest);

// Reads wave logs and labels them for scoring a model, whose own classes are the only ones kept.
Dataset load_by_fundamental(const Path& path, const ReadSettings& reading, const Model& model);

// The edges of each label's band, in turn.
std::vector<double> edges_of(const FundamentalSettings& settings, const Texts& labels);

// For each window, a score for each label: highest for the band nearest to the highest peak of its Fourier transform.
std::vector<float> bands_by_fourier_peak(const FundamentalSettings& settings, const Dataset& dataset,
                                         std::span<const Example> windows, int window);

}  // namespace smidge
