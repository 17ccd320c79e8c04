// Changing labels, which are then kept in a plain labels.csv whatever layout they came from (docs/studio.md).
#pragma once

#include "data/labels.h"

namespace smidge {

// The rows that `path`'s list has, or would have if it were written now. `path` is a folder or a list.
std::vector<LabelRow> editable_labels(const Path& path, const ReadSettings& settings);

// With only one of the two, it adds or removes a row. Rows are told apart by their file, label and times.
struct LabelChange {
  std::optional<LabelRow> before;
  std::optional<LabelRow> after;
};

// Makes all of the changes or none, and returns the new rows. Columns that Smidge does not use are kept. A list that
// was written in another form is first copied to NAME.original.
std::vector<LabelRow> change_labels(const Path& path, const ReadSettings& settings,
                                    const std::vector<LabelChange>& changes);

}  // namespace smidge
