// Servers, Linux nodes and deployments, through a real Mosquitto on loopback.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <thread>

#include "base/text.h"
#include "fleet/private_broker.h"
#include "fleet/radio_link.h"
#include "fleet/views.h"
#include "support/commands.h"
#include "support/graphs.h"

namespace smidge::fleet {
namespace {

// A command that runs beside the test.
class Background {
 public:
  explicit Background(std::vector<std::string> arguments) : process_(smidge_command(std::move(arguments)), true) {}
  Process::Result stop(int signal = SIGTERM) {
    process_.send_signal(signal);
    return finish();
  }
  Process::Result finish() { return process_.finish(); }

 private:
  Process process_;
};

template <class Condition>
bool eventually(Condition condition) {
  for (const double end = steady_seconds() + 60; steady_seconds() < end;
       std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    if (condition()) return true;
  }
  return false;
}

class Fleets : public InFolder {
 protected:
  // It stops whichever broker the test has left.
  void TearDown() override {
    if (std::filesystem::exists(at("fleet/broker/pid"))) const PrivateBroker last(at("fleet"));
  }

  Path model(const std::string& name, const std::vector<std::string>& layers,
             const Texts& labels = {"=1+1", "b", "none"}) {
    Model made = signal_model(layers, 16, 2, 8, labels);
    made.signal.emplace(made.signal.value_or(Signal{})).rate = 8;
    return put(name + "/model.smidge", serialize_model(made));
  }
  static std::string samples(int count) {
    Random random(1);
    std::string text;
    for (int i = 0; i < count; ++i)
      text +=
          fmt::format("{:.0f},{:.0f}\n", 900 * std::sin(i / 40.0) + 100 * random.normal(), 900 * std::cos(i / 17.0));
    return text;
  }
  nlohmann::json fleet(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "fleet");
    arguments.insert(arguments.end(), {"--fleet", at("fleet")});
    return json_of(arguments);
  }
  std::unique_ptr<Background> serve() {
    auto server = std::make_unique<Background>(Texts{"fleet", "serve", "--fleet", at("fleet")});
    EXPECT_TRUE(eventually([&] { return std::filesystem::exists(at("fleet/broker/pid")); }));
    return server;
  }
  Texts node_command(const std::string& name, const Texts& rest) {
    Texts command = {"node", "--name", name, "--fleet", at("fleet"), "--state", at("state-" + name)};
    command.insert(command.end(), rest.begin(), rest.end());
    return command;
  }
  int64_t stored(const char* sql = "SELECT count(*) FROM detections") {
    return Twins(at("fleet"), false).database().whole(sql).value_or(0);
  }
};

TEST_F(Fleets, ANodeQueuesWhileTheLinkIsDownAndItsTwinAgrees) {
  const Path first = model("first", {"conv 4 3 relu", "mean"});
  const Path second = model("second", {"dense 5 relu"}, {"x", "y", "z"});
  const Path recording = put("field.csv", samples(4000));
  fleet({"add", "pond", "--model", first, "--model", second, "--at", "37.5,-6.25"});
  EXPECT_EQ(std::filesystem::status(at("fleet/signing.key")).permissions(), std::filesystem::perms(0600));
  const Texts command = node_command("pond", {first, second, "--file", recording, "--start", "2025-04-01T20:00:00"});
  const nlohmann::json offline = json_of(command);
  EXPECT_GT(offline["reports"], 10);
  EXPECT_GE(offline["queued"], offline["reports"]);

  const std::unique_ptr<Background> server = serve();
  EXPECT_TRUE(eventually([&] { return json_of(command)["queued"] == 0; }));
  EXPECT_THAT(failure_of({"fleet", "serve", "--fleet", at("fleet")}), HasSubstr("another server"));
  EXPECT_EQ(server->stop().status, 0);
  EXPECT_EQ(fleet({"status"})["detections"], offline["reports"]);

  std::multiset<std::string> expected;
  for (const char* place : {"1", "2"}) {
    const nlohmann::json twin = fleet({"twin", "pond", recording, "--place", place});
    for (const nlohmann::json& one : twin["reports"])
      expected.insert(time_text(1'743'537'600 + one["start"].get<int>()) + one["label"].dump() +
                      one["confidence"].dump());
  }
  fleet({"export", "-o", at("heard.geojson")});
  const nlohmann::json map = nlohmann::json::parse(read_file(at("heard.geojson")));
  std::multiset<std::string> heard;
  for (const nlohmann::json& feature : map["features"]) {
    const nlohmann::json& one = feature["properties"];
    heard.insert(one["time"].get<std::string>() + one["label"].dump() + one["confidence"].dump());
    EXPECT_EQ(feature["geometry"]["coordinates"], nlohmann::json({-6.25, 37.5}));
  }
  EXPECT_EQ(heard, expected);
}

TEST_F(Fleets, ALinuxNodeIsUpdatedKeepsItsModelAndIsRolledBack) {
  const Path first = model("first", {"conv 4 3 relu", "mean"});
  fleet({"add", "a", "b", "c", "--model", first});
  const std::unique_ptr<Background> server = serve();
  const Texts input = {first, "--file", put("field.csv", samples(40)), "--seconds", "100"};
  std::vector<std::unique_ptr<Background>> nodes;
  for (const std::string name : {"a", "b", "c"})
    nodes.push_back(std::make_unique<Background>(node_command(name, input)));
  const auto all_run = [&](const std::string& name) {
    return eventually([&] {
      const nlohmann::json status = fleet({"status"});
      return std::ranges::all_of(status["nodes"], [&](const nlohmann::json& node) {
        return node["state"] == "up to date" && node["running"].get<std::string>().starts_with(name);
      });
    });
  };
  ASSERT_TRUE(all_run("first"));
  const Path second = model("second", {"gru 8"});
  EXPECT_EQ(fleet({"deploy", second, "--dry-run"})["queued"], false);
  const nlohmann::json plan = fleet({"deploy", second});
  EXPECT_EQ(plan["transfers"][0]["nodes"].size(), 2);
  ASSERT_TRUE(all_run("second"));
  nodes[0]->stop(SIGKILL);
  const int64_t statuses = stored("SELECT count FROM counts WHERE what = 'control'");
  nodes[0] = std::make_unique<Background>(node_command("a", input));
  EXPECT_TRUE(eventually([&] { return stored("SELECT count FROM counts WHERE what = 'control'") > statuses; }));
  EXPECT_EQ(fleet({"deploy", second})["unchanged"], 3);
  fleet({"rollback"});
  EXPECT_TRUE(all_run("first"));
  server->stop();
}

TEST_F(Fleets, ARefusalByTheFirstNodesHoldsTheRest) {
  const Path first = model("first", {"conv 4 3 relu", "mean"});
  fleet({"add", "a", "b", "--model", first});
  const std::unique_ptr<Background> server = serve();
  const Path other_key = put("other.pub", public_key_text(SigningKey(std::string(32, 'x')).public_key()));
  const Background node(
      node_command("a", {first, "--file", put("field.csv", samples(40)), "--seconds", "100", "--key", other_key}));
  ASSERT_TRUE(eventually([&] { return fleet({"status"})["nodes"][0]["state"] == "up to date"; }));
  fleet({"deploy", model("second", {"gru 8"}), "--first", "1"});
  ASSERT_TRUE(eventually([&] { return fleet({"status"})["nodes"][1]["state"] == "held"; }));
  EXPECT_THAT(succeed({"smidge", "fleet", "status", "--fleet", at("fleet")}),
              HasSubstr("a: the update is not signed with the node's key"));
  EXPECT_EQ(fleet({"rollback"})["cancelled"], 2);
  server->stop();
}

TEST_F(Fleets, NothingIsLostOrCountedTwiceWhenServerAndBrokerDie) {
  constexpr int kNodes = 10'000;
  constexpr int kMessages = 20'000;
  Texts add = {"add", "--model", model("first", {})};
  for (int i = 0; i < kNodes; ++i) add.push_back(fmt::format("n{}", i));
  fleet(add);
  std::unique_ptr<Background> server = serve();
  // As a node does, it sends again whatever has no receipt.
  const Network network;
  Mqtt nodes(private_broker_of(at("fleet")), "", {network.downlink_topics("+")});
  std::map<std::string, Message> unconfirmed;
  for (uint32_t i = 0; i < kMessages; ++i) {
    const Frame frame{fmt::format("n{}", i % kNodes), link::kDetectionsPort, packed(link::Detection{i, 1, 90, 2, 0})};
    unconfirmed[packed(checksum_of(frame.bytes))] = network.uplink(frame);
  }
  int blows = 0;
  ASSERT_TRUE(eventually([&] {
    auto next = unconfirmed.begin();
    for (int i = 0; i < 2000 && next != unconfirmed.end() && nodes.is_ready(); ++i)
      nodes.publish(next++->second, false);
    for (std::vector<Message> receipts; !(receipts = nodes.exchange(0.05)).empty();) {
      for (const Message& receipt : receipts) unconfirmed.erase(receipt.payload);
      if (unconfirmed.size() > static_cast<size_t>(kMessages - 3500 * (blows + 1)) || blows == 4) continue;
      if (blows++ % 2 == 0) {
        server->stop(SIGKILL);
        server = serve();
      } else {
        kill(std::stoi(read_file(at("fleet/broker/pid"))), SIGKILL);
      }
    }
    return unconfirmed.empty();
  }));
  for (const std::string& bad : {std::string("short"), packed(link::Detection{1, 9, 90, 2, 0})})
    nodes.publish(network.uplink({"n1", link::kDetectionsPort, bad}), false);
  nodes.publish(network.uplink({"stranger", link::kStatusPort, packed(link::Status{})}), false);
  nodes.flush();
  EXPECT_TRUE(eventually([&] { return stored("SELECT count FROM counts WHERE what = 'unknown'") == 1; }));
  server->stop();
  const nlohmann::json status = fleet({"status"});
  EXPECT_EQ(blows, 4);
  EXPECT_EQ(status["detections"], kMessages);
  EXPECT_EQ(status["messages"]["accepted"], kMessages);
  EXPECT_EQ(status["messages"]["malformed"], 2);
}

TEST_F(Fleets, WhatTheBrokerAcknowledgedOutlastsAKilledServer) {
  fleet({"add", "a", "--model", model("first", {})});
  std::unique_ptr<Background> server = serve();
  Mqtt gateway(private_broker_of(at("fleet")), "", {"unused"});
  const auto send = [&](uint32_t first, uint32_t count) {
    for (uint32_t i = first; i < first + count; ++i)
      gateway.publish(Network().uplink({"a", link::kDetectionsPort, packed(link::Detection{i, 1, 90, 2, 0})}), true);
  };
  gateway.wait_until_ready(30);
  ASSERT_TRUE(eventually([&] { return send(0, 1), gateway.exchange(0), stored() == 1; }));
  send(1, 5000);
  EXPECT_TRUE(eventually([&] { return gateway.exchange(0), stored() > 1; }));
  server->stop(SIGKILL);
  server = serve();
  EXPECT_TRUE(eventually([&] { return gateway.exchange(0), stored() == 5001; }));
  server->stop();
}

TEST_F(Fleets, SpeakTheJsonOfBothNetworkServers) {
  const Path first = model("first", {});
  fleet({"add", "0102030405060A0B", "pond-1", "--model", first, "--data-rate", "5", "--at", "37,-6"});
  const PrivateBroker own(at("fleet"));
  const Broker broker = private_broker_of(at("fleet"));
  Mqtt network_server(broker, "", {"application/app/device/+/command/down", "v3/app@ttn/devices/+/down/push"});
  network_server.wait_until_ready(30);
  const std::string payload = to_base64(packed(link::Detection{100, 0, 90, 2, 0}));
  const std::vector<std::tuple<Network, std::string, Message, std::string>> cases = {
      {{NetworkKind::kChirpStack, "app"},
       "0102030405060a0b",
       {"application/app/device/0102030405060a0b/event/up",
        R"({"fCnt":3,"fPort":10,"data":")" + payload + R"(","rxInfo":[{"rssi":-99,"snr":1},{"rssi":-80,"snr":5.5}]})"},
       R"({"confirmed":false,"data":"Ag8)"},
      {{NetworkKind::kThingsStack, "app@ttn"},
       "pond-1",
       {"v3/app@ttn/devices/pond-1/up",
        R"({"end_device_ids":{"device_id":"pond-1"},"uplink_message":{"f_port":10,"frm_payload":")" + payload +
            R"(","rx_metadata":[{"rssi":-80,"snr":5.5}]}})"},
       R"({"downlinks":[{"f_port":201,"frm_payload":"Ag8)"}};
  Twins twins(at("fleet"), false);
  for (const auto& [network, name, uplink, downlink] : cases) {
    Server server(twins, broker, network);
    network_server.publish(uplink, false);
    network_server.flush();
    ASSERT_TRUE(eventually([&] { return server.receive(0.05, 200) > 0; }));
    fleet({"deploy", model("second", {"gru 4"}), "--node", name});
    EXPECT_EQ(server.send(1), 1);
    std::vector<Message> sent;
    ASSERT_TRUE(eventually([&] { return !(sent = network_server.exchange(0.05)).empty(); }));
    EXPECT_THAT(sent[0].topic, HasSubstr("/" + name + "/"));
    EXPECT_THAT(sent[0].payload, testing::StartsWith(downlink));
    fleet({"rollback"});
  }
  EXPECT_EQ(fleet({"status"})["nodes"][1]["snr"], 5.5);
  EXPECT_EQ(succeed({"smidge", "fleet", "export", "events", "--fleet", at("fleet")}),
            "time,seconds,label,confidence,nodes,latitude,longitude\n1970-01-01T00:01:40Z,2,'=1+1,0.9,0102030405060A0B "
            "pond-1,37,-6\n");
}

TEST_F(Fleets, UseTlsAndCheckTheBrokersCertificateAndPassword) {
  const Broker free = private_broker_of(at("fleet"));
  for (const std::string name : {"own", "other"}) {
    succeed({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=localhost", "-addext",
             "subjectAltName=IP:127.0.0.1", "-keyout", at(name + ".key"), "-out", at(name + ".pem")});
  }
  succeed({"mosquitto_passwd", "-c", "-b", at("passwords"), "ann", "right"});
  const Process broker(
      {"/usr/sbin/mosquitto", "-c",
       put("tls.conf",
           fmt::format("user root\nlog_dest none\nlistener {} 127.0.0.1\ncertfile {}\nkeyfile {}\npassword_file {}\n",
                       free.port, at("own.pem").string(), at("own.key").string(), at("passwords").string()))});
  const auto command = [&](const std::string& certificate, const std::string& password) {
    return Texts{"fleet",           "serve",
                 "--fleet",         at("fleet"),
                 "--seconds",       "0.1",
                 "--broker",        fmt::format("mqtts://127.0.0.1:{}", free.port),
                 "--user",          "ann",
                 "--certificate",   at(certificate),
                 "--password-file", put("password", password + "\n")};
  };
  EXPECT_EQ(json_of(command("own.pem", "right"))["messages"], 0);
  EXPECT_THAT(failure_of(command("own.pem", "wrong")), HasSubstr("not authorised"));
  EXPECT_THAT(failure_of(command("other.pem", "right")), HasSubstr("certificate"));
}

TEST_F(Fleets, ASerialSensorGivesWhatItsTwinFinds) {
  const Path first = model("first", {"conv 4 3 relu", "mean"}, {"a", "b", "c"});
  fleet({"add", "pump", "--model", first});
  const std::unique_ptr<Background> server = serve();
  const int board = open_pseudo_terminal(O_NONBLOCK);
  Background node(node_command("pump", {first, "--serial", ptsname(board)}));
  ASSERT_TRUE(eventually([&] { return stored("SELECT count(*) FROM nodes WHERE last_seen") == 1; }));
  const std::string lines = "boot\n" + samples(16);
  ASSERT_EQ(write(board, lines.data(), lines.size()), lines.size());
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  EXPECT_THAT(node.stop().output, HasSubstr("Made 1 reports"));
  close(board);
  server->stop();
  fleet({"export", "-o", at("found.geojson")});
  EXPECT_EQ(nlohmann::json::parse(read_file(at("found.geojson")))["features"][0]["properties"]["label"],
            fleet({"twin", "pump", put("same.csv", samples(16))})["reports"][0]["label"]);
}

TEST_F(Fleets, BadChoicesAreRefusedWithTheirFix) {
  const Path first = model("first", {});
  const auto failure = [&](Texts command, int status = 1) {
    command.insert(command.begin(), "fleet");
    command.insert(command.end(), {"--fleet", at("fleet")});
    return failure_of(command, status);
  };
  EXPECT_THAT(failure({"status"}), HasSubstr("holds no fleet"));
  EXPECT_THAT(failure({"add", "a/b"}), HasSubstr("none of / + or #"));
  EXPECT_THAT(failure({"add", "m", "--board", "rp2040", "--model", first}, 2), HasSubstr("--slots"));
  fleet({"add", "a", "--model", first});
  EXPECT_THAT(failure({"add", "A"}), HasSubstr("--replace"));
  Model faster = parse_model(read_file(first));
  faster.signal.emplace(faster.signal.value_or(Signal{})).rate = 9;
  EXPECT_THAT(failure({"deploy", put("faster.smidge", serialize_model(faster))}),
              AllOf(HasSubstr("node a"), HasSubstr("8 Hz")));
  std::filesystem::permissions(at("fleet/signing.key"), std::filesystem::perms(0644));
  EXPECT_THAT(failure({"deploy", first}), HasSubstr("chmod 600"));
  EXPECT_THAT(error_of([] { const Mqtt client({.host = "broker.invalid", .user = "a", .password = "b"}, "", {}); }),
              HasSubstr("in the clear"));
}

// One run of the simulation trains the models that the rest use.
TEST_F(Fleets, TheSimulationUpdatesNineNodesThroughHeavyLoss) {
  const nlohmann::json run = json_of({"fleet", "simulate", "--loss", "0.3", "-o", at("run")});
  EXPECT_EQ(run["nodes"], 9);
  EXPECT_EQ(run["nodes_updated"], 9);
  EXPECT_GT(run["status"]["readings"], 0);
  EXPECT_LT(run["events"], run["status"]["detections"]);
  EXPECT_GE(run["elapsed_seconds"].get<double>(), 10 * run["airtime_seconds"].get<double>());

  const Path first = at("run/first/model.smidge");
  json_of({"simulate", "calls", "-o", at("calls"), "--recordings", "5", "--seconds", "4", "--seed", "5"});
  json_of({"build", at("calls"), "--from", first, "-o", at("retrained"), "--board", "rp2040", "--epochs", "60"});
  const Texts last_layer = {"fleet", "simulate", "--model", first, "--update", at("retrained/model.smidge")};
  Texts starved = last_layer;
  starved.insert(starved.end(), {"--loss", "0.5", "--parity", "0", "--attempts", "1"});
  const nlohmann::json failed = json_of(starved);
  EXPECT_LT(failed["update_bytes"], 700);
  EXPECT_EQ(failed["nodes_updated"], 0);
  EXPECT_THAT(failed["status"].dump(), HasSubstr("fragments are missing"));

  fleet({"add", "pond", "--model", first});
  const Path sound = at("calls/piper/simulated001.wav");
  const nlohmann::json heard = json_of(node_command("pond", {first, "--file", sound, "--clips", at("clips")}));
  EXPECT_GT(heard["reports"], 0);
  EXPECT_EQ(json_of({"inspect", at("clips")})["recordings"], heard["reports"]);
  // ALSA's file plugin plays to a microphone's reader. It outruns the clock, which cuts the sound every few seconds.
  std::string played;
  for (const Path& file : std::set<Path>(std::filesystem::directory_iterator(at("calls/piper")), {}))
    played += read_file(file);
  const Path alsa =
      put("alsa.conf",
          fmt::format("pcm.played {{ type file; slave.pcm {{ type null }}; file \"/dev/null\"; infile \"{}\" }}\n",
                      put("played.raw", played).string()));
  Texts listening = node_command("pond", {first, "--microphone", "played", "--seconds", "0.3"});
  listening.insert(listening.begin(),
                   {"env", "ALSA_CONFIG_PATH=" + alsa.string(), find_program("smidge").value_or("")});
  EXPECT_THAT(succeed(listening), testing::ContainsRegex("Made [1-9]"));
}

}  // namespace
}  // namespace smidge::fleet
