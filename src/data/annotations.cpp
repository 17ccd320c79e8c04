// Audacity's label tracks and Raven's selection tables.
#include <set>

#include "base/text.h"
#include "data/cells.h"
#include "data/label_files.h"
#include "data/named_rows.h"
#include "data/names.h"
#include "data/table.h"

namespace smidge {
namespace {

bool has_raven_header(const NamedRows& table, const ReadSettings& /*settings*/) {
  return table.find({"Begin Time"}) && table.find({"End Time"}) && table.find({"Selection", "View"});
}

std::vector<LabelRow> read_raven(const NamedRows& table, const ReadSettings& settings) {
  const auto begin = table.find({"Begin Time"});
  const auto end = table.find({"End Time"});
  const auto offset = table.find({"File Offset"});
  const auto file = table.find({"Begin File", "Begin Path"});
  const auto whole_path = table.find({"Begin Path"});
  const auto number = table.find({"Selection"});
  const auto label =
      table.find(settings.label_column.empty() ? Texts{"Annotation", "Label", "Class", "Species", "Common Name"}
                                               : Texts{settings.label_column});
  const auto is_text = [](const std::string& field) { return !looks_numeric(field) && !is_missing_word(field); };
  // Beside the view and the file's name, text must be somebody's labels.
  for (size_t column = 0; !label && !table.rows().empty() && column < table.headings().size(); ++column) {
    const std::string heading = heading_key(table.headings()[column]);
    const bool is_own = heading == "view" || heading.starts_with("begin_") || heading.starts_with("end_");
    if (!settings.label_column.empty() || (!is_own && is_text(NamedRows::text(table.rows()[0], column)))) {
      fail("set label_column under [data] to the one of its columns that holds the labels: {}",
           fmt::join(table.headings(), ", "));
    }
  }
  const char decimal = table.decimal_mark({begin, end, offset});
  std::set<std::string> seen;  // a selection has a row for each view
  return table.parse_all([&](const NamedRows::Row& row, std::vector<LabelRow>& rows) {
    std::string name = NamedRows::text(row, file);
    name.erase(0, name.find_last_of("/\\") + 1);
    if (NamedRows::text(row, whole_path).starts_with('/')) name = NamedRows::text(row, whole_path);
    LabelRow own{name, NamedRows::text(row, label), table.position(row, begin, decimal),
                 table.position(row, end, decimal)};
    if (!own.start || !own.end) fail("it needs a begin time and an end time");
    if (!seen.insert(fmt::format("{} {} {} {}", label_key(NamedRows::text(row, number)), name, *own.start, *own.end))
             .second)
      return;
    // Over several files, times run from the start of the first.
    if (const std::optional<double> start = file ? table.position(row, offset, decimal) : std::nullopt) {
      own.end = *start + (*own.end - *own.start);
      own.start = start;
    } else if (!rows.empty() && rows[0].file != own.file) {
      fail("a table over several files needs the column File Offset (s); add that measurement in Raven");
    }
    rows.push_back(std::move(own));
  });
}

std::vector<LabelRow> read_audacity(const Path& path, const ReadSettings& settings) {
  const NamedRows table(path, {"start", "end"}, nullptr, settings);
  const char decimal = table.decimal_mark({0, 1});
  return table.parse_all([&](const NamedRows::Row& row, std::vector<LabelRow>& rows) {
    if (row.fields[0] == "\\") return;  // the frequencies of the label before
    const std::optional<double> start = table.position(row, 0, decimal);
    const std::optional<double> end = table.position(row, 1, decimal);
    if (!start || !end) fail("an Audacity label needs a start and an end");
    rows.push_back({"", fmt::format("{}", fmt::join(row.fields.begin() + 2, row.fields.end(), " ")), start, end});
  });
}

}  // namespace

bool is_raven_table(const Path& path) {
  return passes([&] { return NamedRows(path, {}, has_raven_header, {}, true).has_header(); });
}

bool is_audacity_file(const Path& path) {
  return passes([&] {
    Table table(path);
    if (!table.next()) return true;
    const Fields fields = table.fields();
    return fields.size() >= 2 && parse_cell(fields[0]) && parse_cell(fields[1]) &&
           (table.separator() == '\t' ? fields.size() <= 3 : fields.size() > 2 && !looks_numeric(fields[2]));
  });
}

std::vector<LabelRow> read_annotations(const Path& path, const ReadSettings& settings) {
  const NamedRows table(path, {}, has_raven_header, settings);
  return table.has_header() ? read_raven(table, settings) : read_audacity(path, settings);
}

}  // namespace smidge
