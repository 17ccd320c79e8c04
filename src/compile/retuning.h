// The code with which a device retunes a classifier's last layer (docs/retuning.md).
#pragma once

#include "compile/schedule.h"
#include "graph/model.h"

namespace smidge {

// The type through which a board lends firmware two slots of this size, as a format like `declarations`.
std::string storage_declarations(uint32_t slot_bytes);

class Retuning {
 public:
  // Unless the target is tunable it adds nothing. Fails if the model has no last layer that can be retuned.
  Retuning(const Graph& graph, const std::optional<Signal>& signal, const Target& target);

  // The memory that it keeps from one decision to the next. Each `at` below is an expression for its start.
  [[nodiscard]] int64_t bytes() const;

  // As `make_schedule`, for a part that ends the graph.
  Schedule schedule(const Graph& part, const std::string& at, const std::string& memory,
                    const std::optional<std::string>& kept_input, Source& source) const;

  // Statements.
  [[nodiscard]] std::string forget(const std::string& at) const;
  [[nodiscard]] std::string skip_decision(const std::string& at) const;

  // Learning, saving and restoring for one form, whose functions start with `prefix` and take `parameter` first.
  void define(const std::string& prefix, const std::string& parameter, const std::string& at, Source& source) const;

  // For the header, as a format in which {name} and {NAME} stand for the model's name.
  [[nodiscard]] std::string declarations(bool with_stream) const;

 private:
  [[nodiscard]] std::string layer_at(const std::string& at) const;

  Target target_;
  int features_ = 0;
  int classes_ = 0;
  uint32_t version_ = 0;
  Call::Constant scales_;
};

}  // namespace smidge
