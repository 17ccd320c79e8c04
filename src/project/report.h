// Results as JSON for programs (docs/commands.md), and as text and a page for people.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "project/build.h"

namespace smidge {

using Json = nlohmann::ordered_json;

constexpr int kReportFormatVersion = 1;

Json report_of(const Mistake& mistake);
Json report_of(const Scores& scores, const std::vector<std::string>& labels);
Json report_of(const FormCost& cost, const Board& board);
Json report_of(const Profile& profile);
Json report_of(const Quantized& quantized);
Json report_of(const Build& build);

// Bytes that are not UTF-8, as in a file name from another system, become replacement characters.
std::string json_text(const Json& json, int indent = -1);

// Lines of a name and its value.
using Summary = std::vector<std::pair<std::string, std::string>>;
Summary summary_of(const Scores& scores);
Summary summary_of(const Profile& profile);
Summary summary_of(const Quantized& quantized);
Summary summary_of(const Build& build);

// The first row is the heading.
using Rows = std::vector<std::vector<std::string>>;
Rows layer_rows(const Profile& profile);
Rows error_rows(const Quantized& quantized);
Rows class_rows(const Scores& scores, const std::vector<std::string>& labels);
Rows mistake_rows(const Scores& scores);

// What the rows and columns of a confusion matrix stand for.
std::vector<std::string> confusion_labels(const Scores& scores, std::vector<std::string> labels);

std::string percent(double share);

// With the waits for flash. The board must have a clock.
double milliseconds(const Board& board, int64_t cycles);

// One self-contained HTML file.
std::string report_page(const Build& build);

}  // namespace smidge
