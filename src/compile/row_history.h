#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>

#include "graph/streaming.h"

namespace smidge {

// Writes the calls on one nn::History. `values` and `filled` are expressions for its rows and its counter.
class RowHistory {
 public:
  RowHistory(const Tensor& tensor, const History& history, std::string values, std::string filled)
      : row_size_(tensor.count() / tensor.shape[0]),
        type_(fmt::format("smidge::nn::History<{}, {}, {}, {}>", c_name_of(tensor.type), history.rows, row_size_,
                          history.step)),
        values_(std::move(values)),
        filled_(std::move(filled)) {}

  [[nodiscard]] int row_size() const { return row_size_; }
  [[nodiscard]] const std::string& values() const { return values_; }
  [[nodiscard]] std::string next_row() const { return fmt::format("{}::next_row({}, {})", type_, values_, filled_); }
  [[nodiscard]] std::string accept() const { return fmt::format("{}::accept({})", type_, filled_); }
  [[nodiscard]] std::string store(const std::string& most, const std::string& rows) const {
    return fmt::format("{}::store({}, {}, {}, {})", type_, values_, filled_, most, rows);
  }
  [[nodiscard]] std::string slide() const { return fmt::format("{}::slide({}, {});\n", type_, values_, filled_); }

 private:
  int row_size_;
  std::string type_;
  std::string values_;
  std::string filled_;
};

}  // namespace smidge
