// A search's results for programs, spreadsheets and people.
#pragma once

#include "search/search.h"

namespace smidge::search {

constexpr int kResultsFormatVersion = 1;

Json report_of(const Results& results);

// A row for each candidate, or for a finalist one on each target.
std::string results_csv(const Results& results);

// One self-contained HTML file.
std::string results_page(const Results& results);

// With the recommended model's files, and the project file that builds it.
void save_results(const Results& results, const Path& folder);

// The parts that those and the terminal share. In rows, the candidate's number and its choices come first.
const char* status_of(const Results& results, size_t entry);
std::string title_of(const Results& results, size_t entry);
std::string score_name(const Results& results);
Summary summary_of(const Results& results);
Rows finalist_rows(const Results& results);
Rows metric_rows(const Results& results);
Rows cost_rows(const Results& results, size_t target);
Rows shortlist_rows(const Results& results);
Rows candidate_rows(const Results& results);

// What its figures rest on.
std::string basis_of(const Results& results, size_t target);

// The entries that were measured on the emulator, best score first.
std::vector<size_t> finalists_of(const Results& results);

}  // namespace smidge::search
