#include "fleet/private_broker.h"

#include <netinet/in.h>
#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "fleet/secrets.h"

namespace smidge::fleet {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBrokerSettings = R"(# Written by smidge fleet serve at each start.
listener {port} 127.0.0.1
user {user}
allow_anonymous false
password_file {folder}/passwords
pid_file {folder}/pid
log_dest file {folder}/log
log_type error
log_type warning
persistence true
persistence_location {folder}/
autosave_interval 10
max_inflight_messages 1000
max_queued_messages 1000000
message_size_limit 65536
set_tcp_nodelay true
)";

Path broker_folder_of(const Path& fleet_folder) {
  Path folder = fs::absolute(fleet_folder / "broker");
  if (fs::create_directories(folder)) fs::permissions(folder, fs::perms::owner_all);
  return folder;
}

int free_port() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  auto* any = reinterpret_cast<sockaddr*>(&address);
  const bool is_bound = bind(probe, any, size) == 0 && getsockname(probe, any, &size) == 0;
  close(probe);
  if (!is_bound) fail("there is no free port on loopback");
  return ntohs(address.sin_port);
}

void run_mosquitto_tool(const std::string& name, std::vector<std::string> arguments) {
  const Path usual = Path("/usr/sbin") / name;
  arguments.insert(arguments.begin(), find_program(name).value_or(usual));
  if (!fs::exists(arguments[0]))
    fail("{} was not found. On Debian, install mosquitto; or name a broker with --broker", name);
  if (const Process::Result result = run_program(arguments); result.status != 0)
    fail("{} failed: {}", name, result.output);
}

template <class Condition>
bool comes_true(Condition condition) {
  for (const double end = steady_seconds() + 10; !condition() && steady_seconds() < end;)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  return condition();
}

}  // namespace

Broker private_broker_of(const Path& fleet_folder) {
  const Path folder = broker_folder_of(fleet_folder);
  if (!fs::exists(folder / "address"))
    write_file(folder / "address", Broker{"127.0.0.1", free_port()}.address() + "\n");
  Broker broker = within((folder / "address").string(),
                         [&] { return parse_broker(std::string(trim(read_file(folder / "address")))); });
  broker.user = "smidge";
  broker.password = to_hex(private_seed(folder / "password"));
  return broker;
}

PrivateBroker::PrivateBroker(const Path& fleet_folder) : folder_(broker_folder_of(fleet_folder)) {
  if (folder_.native().find('\n') != std::string::npos)
    fail("Mosquitto cannot use a folder with a line break in its name");
  revive();
}

PrivateBroker::~PrivateBroker() {
  const int process = process_id();
  if (process > 0 && kill(process, SIGTERM) == 0) comes_true([&] { return process_id() == 0; });
}

// 0 unless the number in its file is that of a process with these very settings.
int PrivateBroker::process_id() const {
  int process = 0;
  std::ifstream(folder_ / "pid") >> process;
  std::string command;
  std::getline(std::ifstream(fmt::format("/proc/{}/cmdline", process)), command);
  return command.find((folder_ / "mosquitto.conf").native()) == std::string::npos ? 0 : process;
}

void PrivateBroker::revive() const {
  if (process_id() > 0) return;
  const Broker broker = private_broker_of(folder_.parent_path());
  const passwd* account = getpwuid(geteuid());
  write_files(folder_,
              {{"log", ""},
               {"passwords", fmt::format("{}:{}\n", broker.user, broker.password)},
               {"mosquitto.conf",
                fmt::format(kBrokerSettings, fmt::arg("port", broker.port), fmt::arg("folder", folder_.string()),
                            fmt::arg("user", account != nullptr ? account->pw_name : "root"))}});
  run_mosquitto_tool("mosquitto_passwd", {"-U", folder_ / "passwords"});
  run_mosquitto_tool("mosquitto", {"--daemon", "-c", folder_ / "mosquitto.conf"});
  const auto complaint = [&] { return std::string(trim(read_file(folder_ / "log"))); };
  comes_true([&] { return process_id() > 0 || !complaint().empty(); });
  if (process_id() == 0)
    fail("the private broker did not start: {}. If its port is taken, change {}", complaint(),
         (folder_ / "address").string());
}

}  // namespace smidge::fleet
