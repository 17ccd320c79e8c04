// The model's .cpp file as it is put together. Equal constants, routines and steps are written once.
#pragma once

#include <map>
#include <set>
#include <string>

#include "base/files.h"
#include "graph/kernel.h"

namespace smidge {

class Source {
 public:
  explicit Source(std::string name) : name_(std::move(name)) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  // A header of runtime/, such as "nn/pooling.h".
  void include(const std::string& header);

  // Each of these returns the name to use.
  std::string constant(const Call::Constant& constant);
  // In `body`, "@@" stands for the routine's own name. `parameters` are for its C declaration.
  std::string routine(const std::string& kind, const std::string& parameters, const std::string& body);
  // A function that does one layer's work. Profiles count cycles by those of the kind "step".
  std::string step(const std::string& kind, const std::string& layer, const std::string& parameters,
                   const std::string& body);

  // Adds a function of the model's API.
  void define(const std::string& result, const std::string& suffix, const std::string& parameters,
              const std::string& body);

  // The .cpp file, and the runtime headers that it needs.
  [[nodiscard]] FileSet files() const;
  // The names given out so far, in order.
  [[nodiscard]] const std::vector<std::string>& symbols() const { return symbols_; }
  [[nodiscard]] int64_t constant_bytes() const { return constant_bytes_; }

 private:
  // The name that `text` was given before, or else a new one and true.
  std::pair<std::string, bool> name_for(const std::string& kind, const std::string& text);

  std::string name_;
  std::set<std::string> headers_;
  std::map<std::string, std::string> names_;
  std::map<std::string, int> counts_;
  std::vector<std::string> symbols_;
  std::string constants_;
  std::string routines_;
  std::string functions_;
  int64_t constant_bytes_ = 0;
};

// A C string literal of any text. It is safe inside a comment too.
std::string c_string(std::string_view text);
std::string c_float(float value);

// Adds a header of runtime/ to a flat folder of generated files, with those that it includes.
void copy_runtime_header(const std::string& header, FileSet& files);

// The first line of every generated file.
std::string generated_notice();

}  // namespace smidge
