// How recordings and their labels are found and read: keys of a project file's [data] table (docs/data.md).
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace smidge {

using Texts = std::vector<std::string>;

// Labels from the data itself (docs/waves.md).
struct FundamentalSettings {
  std::vector<double> edges;  // of the bands, in hertz; none if the labels are given
  Texts names;
  std::string span;  // the length of one fit
  int harmonics = 0;
};

// Whatever is empty or 0 is worked out from the files.
struct ReadSettings {
  double rate = 0;          // wins over timestamps; audio is resampled to it
  double default_rate = 0;  // of files that state none
  double resample = 0;
  Texts channels;  // names, wildcards, numbers from 1, or ranges of them
  Texts join;      // parts of the names of files that lie side by side, such as "acc_" and "gyro_"

  // Tables
  Texts columns;  // names for a table that has no header
  Texts time;     // the columns of the clock, or "none"
  std::string time_format;
  std::string decimal;
  Texts missing;
  std::string gap;   // the longest step of the clock that is no gap
  std::string fill;  // the longest gap in which the last values are repeated

  // Files and labels
  Texts files;
  Texts exclude;
  std::string names;  // such as "{label}_{group}.mat"
  std::string label_column;
  std::string group_column;
  Texts label_header;  // names for the columns of a labels file that has no header
  std::vector<std::pair<std::string, std::string>> classes;  // labels to keep, and what to call them
  double resolution = 0;  // degrees: the labels are angles, and each sector this wide is a class
  std::string point_length;
  std::string unlabelled;  // the class of all that no label covers
  Texts normal;            // the healthy classes, for anomaly detection
  Texts test_groups;
  Texts validation_groups;
  FundamentalSettings fundamental;

  // Not a key: sound that states its length is opened but not read, for those who take it by for_each_batch.
  bool leaves_sound_on_disk = false;
};

}  // namespace smidge
