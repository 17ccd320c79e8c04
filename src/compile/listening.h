// The parts of the streaming form that serve sound: blocks of samples, a level gate, and several labels at once.
#pragma once

#include <string>

#include "compile/row_history.h"
#include "compile/source.h"
#include "graph/model.h"

namespace smidge {

// A model of sound can have one if it has a way to say that nothing was heard, and no state that restarts.
bool has_gate(const Graph& graph, const Signal& signal);

// Writes the calls on an nn::Gate. Without an address for its state, each gives what a stream without a gate needs.
class GateWriter {
 public:
  GateWriter(const Graph& graph, const std::string& address);

  [[nodiscard]] std::string reset() const;
  [[nodiscard]] std::string hear(const std::string& samples, const std::string& count) const;
  [[nodiscard]] std::string if_open(const std::string& code) const;
  // While the gate is shut, `output` gets the answer none in place of the deciding code.
  [[nodiscard]] std::string decide(const std::string& code, const Signal& signal, const std::string& output) const;
  void define_setter(Source& source) const;

 private:
  const Graph& graph_;
  std::string gate_;
};

// NAME_push_many. `samples` is the stream's first history, and `countdown` its samples until the next decision.
void define_block_push(const RowHistory& samples, const std::string& countdown, const GateWriter& gate, Source& source);

// For the header, with {name} and {NAME} for the model's name.
std::string listening_declarations(const Graph& graph, const Signal& signal);

}  // namespace smidge
