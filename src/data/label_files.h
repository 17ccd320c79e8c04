// Files that list labels: labels.csv, Audacity's, Raven's and Edge Impulse's.
#pragma once

#include "data/labels.h"

namespace smidge {

// By their first lines.
bool is_label_table(const Path& path, const ReadSettings& settings);
bool is_raven_table(const Path& path);
bool is_audacity_file(const Path& path);

// Errors leave it to the caller to name the file.
std::vector<LabelRow> read_label_table(const Path& path, const ReadSettings& settings);
std::vector<LabelRow> read_edge_impulse_labels(const Path& path, Texts& notes);

// A list in `folder` that read_label_table takes back. It has only the columns that some row needs.
std::string label_table_text(const std::vector<LabelRow>& rows, const Path& folder, const ReadSettings& settings);

// An Audacity label file or a Raven selection table. A row's file is empty unless the table names one, and may have
// moved.
std::vector<LabelRow> read_annotations(const Path& path, const ReadSettings& settings);

}  // namespace smidge
