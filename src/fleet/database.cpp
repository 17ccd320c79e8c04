#include "fleet/database.h"

#include <sqlite3.h>

#include "base/confinement.h"
#include "base/error.h"

namespace smidge::fleet {
namespace {

struct Binder {
  sqlite3_stmt* statement;
  int index;

  int operator()(std::nullptr_t) const { return sqlite3_bind_null(statement, index); }
  int operator()(int64_t value) const { return sqlite3_bind_int64(statement, index, value); }
  int operator()(double value) const { return sqlite3_bind_double(statement, index, value); }
  int operator()(std::string_view text) const {
    return sqlite3_bind_text64(statement, index, text.empty() ? "" : text.data(), text.size(), nullptr, SQLITE_UTF8);
  }
  int operator()(Blob blob) const {
    return sqlite3_bind_blob64(statement, index, blob.bytes.empty() ? "" : blob.bytes.data(), blob.bytes.size(),
                               nullptr);
  }
};

}  // namespace

int64_t Row::whole(int column) const { return sqlite3_column_int64(statement_, column); }

std::optional<double> Row::number(int column) const {
  if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
  return sqlite3_column_double(statement_, column);
}

std::string Row::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return bytes == nullptr ? "" : std::string(bytes, sqlite3_column_bytes(statement_, column));
}

Database::Database(const Path& file, int version, const char* schema)
    : file_(file), connection_(nullptr, sqlite3_close_v2) {
  check_reachable(file);
  sqlite3* connection = nullptr;
  const int opened = sqlite3_open(std::filesystem::absolute(file).c_str(), &connection);
  connection_.reset(connection);
  check(opened);
  sqlite3_busy_timeout(connection, 60'000);
  const auto execute = [&](const std::string& sql) {
    check(sqlite3_exec(connection, sql.c_str(), nullptr, nullptr, nullptr));
  };
  const auto stored_version = [&] { return whole("PRAGMA user_version").value_or(0); };
  if (stored_version() > version) fail("{} is from a newer Smidge", file.string());
  execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32768");
  if (stored_version() == version) return;
  transaction([&] {
    if (stored_version() == 0) execute(fmt::format("{} PRAGMA user_version = {}", schema, version));
  });
}

void Database::check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return;
  fail("{}: {}{}", file_.string(), sqlite3_errmsg(connection_.get()),
       result == SQLITE_FULL || result == SQLITE_IOERR ? "; see that its disk has room, and try again" : "");
}

int Database::run(const char* sql, Parameters parameters, const std::function<void(const Row&)>& visit) {
  std::shared_ptr<sqlite3_stmt>& kept = statements_[sql];
  if (!kept) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr));
    kept.reset(prepared, sqlite3_finalize);
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(kept.get(), sqlite3_reset);
  int index = 0;
  for (const Parameter::variant& parameter : parameters) check(std::visit(Binder{statement.get(), ++index}, parameter));
  int result = 0;
  while ((result = sqlite3_step(statement.get())) == SQLITE_ROW) {
    if (visit) visit(Row(statement.get()));
  }
  check(result);
  return sqlite3_changes(connection_.get());
}

std::optional<int64_t> Database::whole(const char* sql, Parameters parameters) {
  std::optional<int64_t> first;
  run(sql, parameters, [&](const Row& row) {
    if (!first && row.number(0)) first = row.whole(0);
  });
  return first;
}

void Database::between(const char* begin, const std::function<void()>& work) {
  run(begin);
  try {
    work();
    run("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace smidge::fleet
