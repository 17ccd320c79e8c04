// HTTP, and all that decides who is answered.
#include <httplib.h>
#include <sodium.h>

#include <future>

#include "base/confinement.h"
#include "base/embedded.h"
#include "base/interrupts.h"
#include "base/text.h"
#include "fleet/secrets.h"
#include "studio/api.h"

namespace smidge::studio {
namespace {

constexpr const char* kLoopback = "127.0.0.1";
constexpr int64_t kMostJsonBytes = 16 << 20;

class Refusal : public Error {
 public:
  Refusal(int code, const std::string& message) : Error(message), status(code) {}
  int status;
};

// The token keeps out other users of the machine and other sites' pages. The checks of Host and Origin also keep out
// a site that has pointed its own name at this machine.
class Gate {
 public:
  explicit Gate(int port) : port_(port), token_(fleet::to_hex(fleet::random_bytes(16))) {}

  [[nodiscard]] const std::string& token() const { return token_; }
  [[nodiscard]] std::string link() const { return fmt::format("http://{}:{}/?token={}", kLoopback, port_, token_); }

  void check(const httplib::Request& request) const {
    const std::string host = lower_case(request.get_header_value("Host"));
    const std::string port = port_ == 80 ? "" : fmt::format(":{}", port_);
    if (host != kLoopback + port && host != "localhost" + port)
      throw Refusal(403, fmt::format("the studio answers only as {0}{1} or localhost{1}", kLoopback, port));
    if (request.has_header("Origin") && request.get_header_value("Origin") != "http://" + host)
      throw Refusal(403, "the studio answers only its own pages");
    const std::string given = request.get_param_value("token");
    if (given.size() != token_.size() || sodium_memcmp(given.data(), token_.data(), given.size()) != 0)
      throw Refusal(401, "open the link that smidge studio printed; each start has a new token in it");
  }

 private:
  int port_;
  std::string token_;
};

Reply front_page(const std::string& token) {
  return {"text/html; charset=utf-8",
          fmt::format("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                      "<meta name=\"viewport\" content=\"width=device-width\">\n<title>Smidge studio</title>\n"
                      "<link rel=\"icon\" href=\"data:,\">\n<link rel=\"stylesheet\" href=\"studio.css?token={0}\">\n"
                      "<script defer src=\"studio.js?token={0}\"></script>\n"
                      "<body><noscript>The studio needs JavaScript.</noscript>\n</html>\n",
                      token)};
}

// The length is checked before any of it is read.
Content body_of(const httplib::Request& request, const httplib::ContentReader& reader, int64_t limit, int64_t& bytes) {
  const std::optional<double> length = parse_number(request.get_header_value("Content-Length"));
  if (!length || *length < 0 || request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding") ||
      request.is_multipart_form_data())
    throw Refusal(411, "send the body as it is, with a Content-Length");
  if (*length > static_cast<double>(limit))
    throw Refusal(413, fmt::format("the limit is {}; copy a larger file into the folder instead", format_bytes(limit)));
  bytes = static_cast<int64_t>(*length);
  return [&reader](const Writer& write) {
    if (!reader([&](const char* piece, size_t size) { return write({piece, size}), true; }))
      fail("the upload was cut short");
  };
}

Json arguments_in(const std::string& text) {
  static constexpr int kDeepest = 16;
  return Json::parse(text.empty() ? "{}" : text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kDeepest) fail("the request nests more than {} deep", kDeepest);
    return true;
  });
}

class Site {
 public:
  Site(Workspace& workspace, int port) : gate_(port) {
    for (const auto more : {bench_routes, data_routes, fleet_routes, project_routes}) routes_.merge(more(workspace));
  }

  [[nodiscard]] const Gate& gate() const { return gate_; }

  [[nodiscard]] Reply answer(const httplib::Request& request, const httplib::ContentReader* reader) const {
    if (reader == nullptr && request.path == "/") return front_page(gate_.token());
    if (reader == nullptr && request.path == "/studio.js")
      return {"text/javascript; charset=utf-8", std::string(embedded_file("web/studio.js"))};
    if (reader == nullptr && request.path == "/studio.css")
      return {"text/css; charset=utf-8", std::string(embedded_file("web/studio.css"))};
    const auto route =
        request.path.starts_with("/api/") ? routes_.find(request.method + " " + request.path.substr(5)) : routes_.end();
    if (route == routes_.end()) throw Refusal(404, "the studio has no such page");
    Request own;
    std::string arguments = request.get_param_value("with");
    if (reader != nullptr)
      own.upload =
          body_of(request, *reader, request.method == "PUT" ? kMostUploadBytes : kMostJsonBytes, own.upload_bytes);
    if (request.method == "POST") own.upload([&](std::string_view piece) { arguments += piece; });
    own.arguments = arguments_in(arguments);
    return route->second(own);
  }

 private:
  Gate gate_;
  Routes routes_;
};

void respond(httplib::Response& response, const std::function<Reply()>& work) {
  Reply answer;
  const auto refuse = [&](int status, const std::string& message) {
    response.status = status;
    answer = reply({{"error", message}});
  };
  try {
    answer = work();
  } catch (const Refusal& refusal) {
    refuse(refusal.status, refusal.what());
  } catch (const std::bad_alloc&) {
    refuse(500, "there is not enough memory for this job");
  } catch (const std::exception& error) {
    refuse(400, error.what());
  }
  response.body = std::move(answer.body);
  response.set_header("Content-Type", answer.type);
}

void configure(httplib::Server& server, const Site& site) {
  server.set_keep_alive_max_count(1);  // so that the unread body of a refused request is never taken for the next
  server.set_tcp_nodelay(true);
  server.set_default_headers(
      {{"Content-Security-Policy", "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"},
       {"Referrer-Policy", "same-origin"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cache-Control", "no-store"}});
  server.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    try {
      site.gate().check(request);
      if (request.method != "GET" && request.method != "POST" && request.method != "PUT")
        throw Refusal(405, "the studio takes GET, POST and PUT");
    } catch (const Refusal& refusal) {
      respond(response, [&]() -> Reply { throw refusal; });
      return httplib::Server::HandlerResponse::Handled;
    }
    // Over loopback, compressing takes far longer than sending. The library has no switch for it.
    const_cast<httplib::Request&>(request).headers.erase("Accept-Encoding");
    return httplib::Server::HandlerResponse::Unhandled;
  });
  server.Get(".*", [&](const httplib::Request& request, httplib::Response& response) {
    respond(response, [&] { return site.answer(request, nullptr); });
  });
  const auto with_body = [&](const httplib::Request& request, httplib::Response& response,
                             const httplib::ContentReader& reader) {
    respond(response, [&] { return site.answer(request, &reader); });
  };
  server.Post(".*", with_body).Put(".*", with_body);
}

}  // namespace

void serve(const StudioSettings& settings, const std::function<void(const std::string&)>& announce) {
  using namespace std::chrono_literals;
  namespace fs = std::filesystem;
  if (!fs::is_directory(settings.folder)) fail("there is no folder {}; make it first", settings.folder.string());
  const InterruptGuard guard;
  Workspace workspace{settings};
  for (Path& port : workspace.settings.serial_ports) port = fs::absolute(port);
  // Paths in the environment must keep their meaning in the folder.
  if (fs::exists(user_boards_file())) setenv("SMIDGE_BOARDS", fs::absolute(user_boards_file()).c_str(), 1);
  const TemporaryFolder scratch;
  setenv("TMPDIR", scratch.path().c_str(), 1);
  fs::current_path(settings.folder);
  confine_files_to({fs::current_path(), scratch.path(), user_boards_file()});

  httplib::Server server;
  // The library's default would let another program share the port.
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  const int port = settings.port == 0 ? server.bind_to_any_port(kLoopback)
                                      : (server.bind_to_port(kLoopback, settings.port) ? settings.port : -1);
  if (port < 0) fail("cannot listen on port {}: {}; choose another --port", settings.port, std::strerror(errno));
  const Site site(workspace, port);
  configure(server, site);
  announce(site.gate().link());
  const std::future<bool> listening = std::async(std::launch::async, [&] { return server.listen_after_bind(); });
  for (bool is_ending = false; listening.wait_for(100ms) != std::future_status::ready;) {
    is_ending |= InterruptGuard::take();
    if (is_ending) server.stop();
  }
}

}  // namespace smidge::studio
