// What each of a search's lists does on its own, while the other settings stay as in the recommended model.
#pragma once

#include "project/page.h"
#include "search/search.h"

namespace smidge::search {

struct Effect {
  size_t axis = 0;
  std::vector<size_t> entries;  // at least two finalists, in rising order if the axis holds numbers
};

std::vector<Effect> effects_of(const Results& results);

// The score, the classical methods' scores, and the costs on the first target.
Rows effect_rows(const Results& results, const Effect& effect);
page::Block effect_chart(const Results& results, const Effect& effect);

}  // namespace smidge::search
