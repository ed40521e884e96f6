// What arrives on the socket: bytes, edits and values.

#include <capnp/message.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "daemon/loop/socket_stream.h"
#include "daemon/process/home_lock.h"
#include "daemon/rpc/edit_decoder.h"
#include "daemon/rpc/value_text.h"
#include "engine/questions/describe.h"
#include "engine/tensorflow/text_forms.h"
#include "tests/support/catch.h"
#include "tests/support/temporary_folder.h"

namespace phasor {
namespace {

namespace fs = std::filesystem;

std::string Normalized(std::string_view json) {
  const Result<std::string> text = Attempt([&] { return NormalizeValue(json); });
  return text ? *text : std::string(KindName(text.error().kind));
}

TEST_CASE("equal values have equal text") {
  for (const char* one : {"1", "1.0", "1.00", "1e0", " 10E-1 "}) CHECK(Normalized(one) == "1");
  CHECK(Normalized("[ [1.50, true], [], \"\\u00e9\\n\" ]") == "[[1.5,true],[],\"é\\n\"]");
  CHECK(Normalized("1e18") == Normalized("1000000000000000000"));
}

TEST_CASE("values stay exact") {
  for (const char* exact : {"9007199254740993", "-9223372036854775808", "18446744073709551615",
                            "0.30000000000000004", "2.2250738585072014e-308", "1e+300", "-0.0"}) {
    CHECK(Normalized(exact) == exact);
  }
}

TEST_CASE("other values are refused") {
  for (const char* bad : {"null", "{}", "[1, {\"a\": 2}]", "[1,", "NaN", "1 2", "mean"}) {
    CHECK(Normalized(bad) == "bad-edit");
  }
  for (const int depth : {101, 100'000}) {
    CHECK(Normalized(std::string(depth, '[') + std::string(depth, ']')) == "too-large");
  }
}

TEST_CASE("a put gives the same node in parts as whole, however many attributes went before") {
  EditDecoder decoder;
  Engine engine;
  const auto apply = [&](const auto& fill) {
    capnp::MallocMessageBuilder message;
    auto edits = message.initRoot<rpc::Line>().initEdits(1);
    fill(edits[0]);
    return decoder.Decode(edits).and_then([&](auto batch) { return engine.Apply(batch); });
  };
  const auto put_in_parts = [&](const std::string& note) {
    return apply([&](rpc::Edit::Builder edit) {
      auto node = edit.initPut();
      node.setName("n");
      node.setOp("Op");
      node.setDevice("/cpu:0");
      auto attrs = node.initAttrs(2);
      attrs[0].setName("note");
      attrs[0].initValue().setJson(note.c_str());
      attrs[1].setName("T");
      attrs[1].initValue().setJson(R"({"type": "DT_FLOAT"})");
      node.initRest().setJson(R"({"experimentalDebugInfo": {"originalNodeNames": ["m"]}})");
    });
  };
  // Together these overflow the decoder's memory of conversions several times.
  for (int i = 0; i < 40; ++i) {
    const std::string note = std::format(R"({{"placeholder": "{:x<60000}"}})", i);
    REQUIRE(put_in_parts(note));
    const std::string whole = std::format(
        R"({{"name": "n", "op": "Op", "device": "/cpu:0",
             "attr": {{"note": {}, "T": {{"type": "DT_FLOAT"}}}},
             "experimentalDebugInfo": {{"originalNodeNames": ["m"]}}}})",
        note);
    REQUIRE((DescribeNode(engine, "n").node_def ==
             OrRefuse(tf::FromJson(tf::Message::kNodeDef, whole))));
  }

  const Result<Revision> refused = put_in_parts(R"({"colour": 1})");
  REQUIRE(!refused);
  CHECK(refused.error().kind == ErrorKind::kBadEdit);
  CHECK(refused.error().message.starts_with("attribute 'note' of 'n': "));
}

TEST_CASE("a stream carries more than the socket holds, and reads nothing while a write is stuck") {
  EventLoop loop;
  std::array<int, 2> fds{};
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, fds.data()) == 0);
  SocketStream daemon(loop, fds[0]);
  SocketStream client(loop, fds[1]);
  std::string sent(std::size_t{3} << 20, '\0');
  for (std::size_t i = 0; i < sent.size(); ++i) sent[i] = static_cast<char>(i % 251);

  auto answering = daemon.write(sent.data(), sent.size()).eagerlyEvaluate(nullptr);
  loop.Run(client.write("?", 1));
  char question = 0;
  auto listening = daemon.read(&question, 1).eagerlyEvaluate(nullptr);
  std::string received(sent.size(), '\0');
  loop.Run(client.read(received.data(), 5));
  CHECK(question == 0);

  loop.Run(client.read(received.data() + 5, received.size() - 5));
  loop.Run(kj::mv(listening));
  CHECK((received == sent));
  CHECK(question == '?');
}

TEST_CASE("a home of any length is private, and has one daemon") {
  const TemporaryFolder scratch;
  const Home home(scratch.path() / std::string(200, 'a') / std::string(200, 'b'));
  CHECK(!home.IsServed());
  const std::optional<HomeLock> lock = HomeLock::Acquire(home);
  REQUIRE(lock);

  close(home.Listen());
  CHECK(!home.IsServed());
  const int listener = home.Listen();
  CHECK(home.IsServed());
  CHECK(!HomeLock::Acquire(home));
  CHECK(fs::status(home.folder()).permissions() == fs::perms::owner_all);
  CHECK(fs::status(home.socket()).permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
  close(listener);
}

}  // namespace
}  // namespace phasor
