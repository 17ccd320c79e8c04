// The project file, the tasks that build and search it, and their results.
#include "base/confinement.h"
#include "base/text.h"
#include "data/archive.h"
#include "device/packages.h"
#include "project/inference.h"
#include "project/page.h"
#include "studio/api.h"

namespace smidge::studio {
namespace {

Json describe_workspace(const Workspace& workspace) {
  Json answer = find_results();
  answer.update({{"folder", std::filesystem::current_path().filename()}, {"ports", workspace.serial_ports()}});
  for (const Board& board : all_boards())
    answer["boards"].push_back({{"name", board.name}, {"description", board.description}, {"core", board.core.name}});
  for (const Core& core : all_cores()) answer["cores"].push_back(core.name);
  for (const Simulator& simulator : all_simulators()) {
    Json& own = answer["simulators"].emplace_back(Json{{"name", simulator.name}, {"help", simulator.help}});
    for (const SimulatorKey& key : simulator.keys) {
      own["keys"].push_back({{"name", key.name},
                             {"help", key.help},
                             {"usual", key.usual},
                             {"low", key.low},
                             {"high", key.high},
                             {"whole", key.is_whole},
                             {"choices", key.choices}});
    }
  }
  return answer;
}

Path project_named(const Request& request) {
  Path file = inner_path(request.arguments.value("file", kProjectFile));
  if (ending_of(file) != ".toml") fail("{} is no project file", file.string());
  return file;
}

// For a form: text, or a list of texts. Anything else is left to the file's own text.
Json form_value(const SettingValue& value) {
  try {
    return value.is_list() ? Json(value.texts()) : Json(value.text());
  } catch (const Error&) {
    return {{"literal", value.literal()}};
  }
}

Json describe_project(const Path& file) {
  const std::string text = project_text(file);
  Json answer = {{"text", text}, {"saved", std::filesystem::exists(file)}, {"values", Json::object()}};
  try {
    read_settings(text, file, [&](const SettingValue& root) {
      root.for_each([&](const std::string& name, const SettingValue& table) {
        if (!table.is_table()) return;
        table.for_each([&](const std::string& key, const SettingValue& value) {
          answer["values"][name + "." + key] = form_value(value);
        });
      });
    });
    const ProjectOutline outline = outline_project(text, file);
    if (outline.is_search) answer["candidates"] = outline.candidates;
  } catch (const Error& error) {
    answer["problem"] = error.what();
  }
  return answer;
}

// Either the whole text, given the one that it replaces, or some values.
Json save_project(const Request& request) {
  const Path file = project_named(request);
  std::string text = project_text(file);
  if (request.arguments.contains("text")) {
    if (request.text("replaces") != text)
      fail("{} has changed on disk; copy your text, and load the page again", file.string());
    text = request.text("text");
  } else {
    Replacements changes;
    for (const auto& [name, value] : request.arguments.at("values").items()) {
      const SettingPath path = split(name, ".");
      if (path.size() != 2) fail("'{}' is not a table and a key", name);
      changes[path] = literal_of(value);
    }
    text = edit_settings(text, file, changes);
  }
  outline_project(text, file);
  write_file(file, text);
  return describe_project(file);
}

Json start_task(TaskRunner& tasks, const Request& request) {
  const bool searches = choose(request.text("kind"), {"build", "search"}, "task") == 1;
  const Path file = project_named(request);
  if (file == kProjectFile && !std::filesystem::exists(file)) write_file(file, project_text(file));
  const char* command = searches ? "search" : "build";
  tasks.start(command, {command, (file.native().starts_with('-') ? "./" : "") + file.string(), "-o",
                        searches ? kSearchFolder : kBuildFolder});
  return tasks.status();
}

// The files are those that the build verified.
Reply firmware_zip(const Request& request) {
  const Path folder = inner_path(request.text("folder"));
  check_reachable(folder / "firmware");
  Firmware firmware;
  for (const Path& file : std::filesystem::directory_iterator(folder / "firmware")) {
    firmware.files[file.filename()] = read_file(file);
    if (ending_of(file) == ".cpp") firmware.name = file.stem();
  }
  if (firmware.name.empty()) fail("{} holds no firmware", folder.string());
  FileSet files = firmware.files;
  if (const std::string package = request.text("package"); !package.empty()) {
    const Json report = Json::parse(read_file(folder / "report.json"));
    firmware.board = report.contains("board") ? find_board(report["board"]) : bare_core(report.at("core"));

    firmware.state_bytes = report.value("whole", report).at("state_bytes");
    files = make_package(choose(package, Package::kValidator, "package"), load_model(folder / "model.smidge"), firmware,
                         true);
  }
  FileSet named;
  for (auto& [name, content] : files) named[firmware.name / name] = std::move(content);
  return {"application/zip", zip_of(named)};
}

}  // namespace

Routes project_routes(Workspace& workspace) {
  const auto saving = std::make_shared<std::mutex>();
  return {
      {"GET workspace", [&](const Request&) { return reply(describe_workspace(workspace)); }},
      {"GET project", [](const Request& request) { return reply(describe_project(project_named(request))); }},
      {"POST project",
       [saving](const Request& request) {
         const std::lock_guard lock(*saving);
         return reply(save_project(request));
       }},
      {"GET task", [&](const Request&) { return reply(workspace.tasks.status()); }},
      {"POST task", [&](const Request& request) { return reply(start_task(workspace.tasks, request)); }},
      {"POST cancel",
       [&](const Request&) {
         workspace.tasks.cancel();
         return reply(workspace.tasks.status());
       }},
      {"GET page",
       [](const Request& request) {
         const Path file = inner_path(request.text("file"));
         const std::string html = read_file(file);
         return Reply{"application/json", within(file.string(), [&] { return page::content_of(html); })};
       }},
      {"GET firmware", firmware_zip},
  };
}

}  // namespace smidge::studio
