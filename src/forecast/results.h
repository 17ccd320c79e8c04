// A study as JSON, as text and as a page.
#pragma once

#include "forecast/firmware.h"
#include "forecast/study.h"
#include "project/report.h"

namespace smidge::forecast {

struct Results {
  Study study;
  Method shipped = kLocal;  // kPooled if the firmware starts from the host's training
  std::optional<Verified> verified;
};

Json results_json(const Results& results);
Summary results_summary(const Results& results);
Rows score_rows(const Study& study);
std::string results_page(const Results& results);

}  // namespace smidge::forecast
