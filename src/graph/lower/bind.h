// Builds a Kernel from a runtime function and its arguments.
#pragma once

#include <concepts>
#include <type_traits>

#include "graph/kernel.h"
#include "nn/fixed_point.h"

namespace smidge::lowering {

// Stand for pointers that are known only when the kernel runs.
template <class T>
struct In {
  size_t index = 0;
};
template <class T>
struct Out {};

using Operands = std::span<const std::byte* const>;

std::string name_of_type(const std::type_info& type);

// The result's type matters: an object that maps integers can be called with a double too.
template <class T>
constexpr bool kIsCurve = requires(const T& curve) {
  { curve(0.0) } -> std::same_as<double>;
};

template <class T>
constexpr Type type_for() {
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, nn::Bounds>) return Type::kFloat32;
  if constexpr (kIsCurve<T>) return Type::kFloat32;
  if constexpr (std::is_same_v<T, double>) return Type::kFloat64;
  if constexpr (std::is_same_v<T, int8_t>) return Type::kInt8;
  if constexpr (std::is_same_v<T, uint8_t>) return Type::kUint8;
  if constexpr (std::is_same_v<T, int16_t>) return Type::kInt16;
  if constexpr (std::is_same_v<T, uint16_t>) return Type::kUint16;
  if constexpr (std::is_same_v<T, uint32_t>) return Type::kUint32;
  if constexpr (std::is_same_v<T, int64_t>) return Type::kInt64;
  return Type::kInt32;  // the runtime's other structures hold only int32_t
}

template <class T>
Call::Constant describe(const std::vector<T>& table) {
  return {{type_for<T>(), {static_cast<int>(table.size())}, to_bytes(table)},
          std::is_class_v<T> ? name_of_type(typeid(T)) : ""};
}
template <class T>
Call::Operand describe(const In<T>& operand) {
  return {operand.index};
}
template <class T>
Call::Result describe(const Out<T>& /*result*/) {
  return {};
}
inline Call::Scratch describe(Call::Scratch scratch) { return scratch; }
inline Call::State describe(Call::State state) { return state; }
template <class T>
auto describe(const T& value) {
  if constexpr (std::is_class_v<T>) {
    Call::Constant constant = describe(std::vector<T>(std::is_empty_v<T> ? 0 : 1, value));
    constant.single = true;
    return constant;
  } else {
    return Call::Scalar{value};
  }
}

template <class T>
const T* resolve(const std::vector<T>& table, Operands /*operands*/, std::byte* /*result*/) {
  return table.data();
}
template <class T>
const T* resolve(const In<T>& operand, Operands operands, std::byte* /*result*/) {
  return reinterpret_cast<const T*>(operands[operand.index]);
}
template <class T>
T* resolve(const Out<T>& /*out*/, Operands /*operands*/, std::byte* result) {
  return reinterpret_cast<T*>(result);
}
template <class Memory>
requires std::is_same_v<Memory, Call::Scratch> || std::is_same_v<Memory, Call::State>
void* resolve(const Memory& memory, Operands /*operands*/, std::byte* /*result*/) {
  thread_local Bytes bytes;
  bytes.assign(memory.bytes, std::byte{});
  return bytes.data();
}
template <class T>
auto resolve(const T& value, Operands /*operands*/, std::byte* /*result*/) {
  return value;  // a copy, which the kernel's stores are known not to touch
}

template <class Function, class... Arguments>
Kernel bind(const char* header, const char* function, Function call, const Arguments&... arguments) {
  return {{header, function, {describe(arguments)...}},
          [=](Operands operands, std::byte* result) { call(resolve(arguments, operands, result)...); }};
}

#define SMIDGE_KERNEL(header, function, ...) \
  ::smidge::lowering::bind(                  \
      header, #function, [](const auto&... values) { ::smidge::nn::function(values...); }, __VA_ARGS__)

#define SMIDGE_SIGNAL(header, function, ...) \
  ::smidge::lowering::bind(                  \
      "signal/" header, #function, [](const auto&... values) { ::smidge::signal::function(values...); }, __VA_ARGS__)

[[noreturn]] void fail_on_type(Type type);

// Calls make(T{}) for the one of Types that `type` stands for, and fails if there is none.
template <class First, class... Rest, class Make>
Kernel for_type(Type type, Make&& make) {
  if (type == type_for<First>()) return make(First{});
  if constexpr (sizeof...(Rest) == 0) {
    fail_on_type(type);
  } else {
    return for_type<Rest...>(type, make);
  }
}

template <class Make>
Kernel for_real(Type type, Make&& make) {
  return for_type<float, double>(type, make);
}

// The types that tuned integer layers pass to each other.
template <class Make>
Kernel for_activation(Type type, Make&& make) {
  return for_type<int8_t, int16_t>(type, make);
}

}  // namespace smidge::lowering
