#include <memory>
#include <nlohmann/json.hpp>

#include "base/embedded.h"
#include "base/text.h"
#include "cli/command.h"

namespace smidge::cli {
namespace {

struct NewOptions {
  std::string example;
  Path folder;
};

void start_project(const NewOptions& options, Output& output) {
  namespace fs = std::filesystem;
  const Path folder = options.folder.empty() ? Path(options.example) : options.folder;
  const std::string home = fmt::format("examples/{}/", options.example);
  const Path manual = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "share/doc/smidge/docs/";
  FileSet files;
  for (const auto& [path, content] : embedded_files()) {
    if (!path.starts_with(home)) continue;
    const Path name = path.substr(home.size());
    if (fs::exists(folder / name)) fail("{} is there already; name another folder", (folder / name).string());
    std::string& text = files[name] = content;
    replace_all(text, home, "./");
    if (fs::exists(manual)) replace_all(text, "../../docs/", manual.native());
  }
  write_files(folder, files);
  for (const auto& [name, text] : files) {
    if (text.starts_with("#!")) fs::permissions(folder / name, fs::perms::owner_exec, fs::perm_options::add);
    output.json["files"].push_back(folder / name);
  }
  const bool searches = files.at("project.toml").find("\n[search") != std::string::npos;
  output.text = fmt::format(
      "Wrote the {} example in {}. It runs on simulated data as it stands, and README.md says how to use your own.\n"
      "In that folder, try smidge {} project.toml -o out, or smidge studio\n",
      options.example, folder.string(), searches ? "search" : "build");
}

}  // namespace

Texts example_names() {
  Texts names;
  for (const auto& [path, content] : embedded_files()) {
    if (path.starts_with("examples/") && path.ends_with("/project.toml"))
      names.push_back(Path(path).parent_path().filename());
  }
  return names;
}

Action new_command(Command& command) {
  const auto options = std::make_shared<NewOptions>();
  const Texts names = example_names();
  command.required("EXAMPLE", "", fmt::to_string(fmt::join(names, ", ")),
                   [=](const std::string& name) { options->example = names[choose(name, names, "example")]; });
  command.optional("DIR,-o,--output", "DIR", "Where to put it (a folder of its name)", store(options->folder));
  return [options](Output& output) { start_project(*options, output); };
}

}  // namespace smidge::cli
