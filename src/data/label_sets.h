// Stretches that have several labels at once, or none (docs/labels.md).
#pragma once

#include "data/dataset.h"

namespace smidge {

// A row for each label of a row such as "toad; owl" or "toad+owl".
std::vector<LabelRow> with_one_label_each(const std::vector<LabelRow>& rows);

// Turns a dataset of classes into a multilabel one. Segments are cut wherever the set of labels changes, and the class
// none becomes the empty set.
void gather_label_sets(Dataset& dataset);

// Gives the dataset a model's labels in place of its own, which must be among them.
void take_labels_of_model(Dataset& dataset, const Texts& labels, size_t window);

// Each segment shorter than a window takes what it lacks from those that adjoin it, along with their labels.
Segments with_short_ones_grown(const Segments& segments, size_t window);

}  // namespace smidge
