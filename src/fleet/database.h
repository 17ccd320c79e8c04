// An SQLite file that several processes may use at once.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "base/files.h"

struct sqlite3;
struct sqlite3_stmt;

namespace smidge::fleet {

struct Blob {
  std::string_view bytes;
};

// It refers to its text, which must outlive it.
struct Parameter : std::variant<std::nullptr_t, int64_t, double, std::string_view, Blob> {
  using variant::variant;
  template <class T>
  Parameter(const std::optional<T>& value) : Parameter(value ? Parameter(*value) : Parameter(nullptr)) {}  // NOLINT
};
using Parameters = std::initializer_list<Parameter>;

class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  [[nodiscard]] int64_t whole(int column) const;
  [[nodiscard]] std::optional<double> number(int column) const;
  [[nodiscard]] std::string text(int column) const;  // or a blob's bytes

 private:
  sqlite3_stmt* statement_;
};

class Database {
 public:
  // A new file gets the schema. One with a later version is refused.
  Database(const Path& file, int version, const char* schema);

  // `sql` must last as long as the database, since its statement is kept. Returns how many rows it changed.
  int run(const char* sql, Parameters parameters = {}, const std::function<void(const Row&)>& visit = {});
  // The first column of the first row, unless there is none or it is null.
  std::optional<int64_t> whole(const char* sql, Parameters parameters = {});

  // All of the work is on disk when it returns, and none of it if it throws.
  void transaction(const std::function<void()>& work) { between("BEGIN IMMEDIATE", work); }

  // The work reads the file as it was at one moment, and keeps no writer waiting.
  void snapshot(const std::function<void()>& work) { between("BEGIN", work); }

 private:
  void between(const char* begin, const std::function<void()>& work);
  void check(int result) const;

  Path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<const char*, std::shared_ptr<sqlite3_stmt>> statements_;
};

}  // namespace smidge::fleet
