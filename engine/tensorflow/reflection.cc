#include "engine/tensorflow/reflection.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver.h>
#include <google/protobuf/util/type_resolver_util.h>

#include <memory>

#include "engine/base/limits.h"
#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/embedded.h"

namespace phasor::tf::reflection {
namespace {

namespace pb = google::protobuf;

constexpr const char* kUrlPrefix = "type.googleapis.com";

class Pool {
 public:
  static Pool& Get() {
    static Pool pool;
    return pool;
  }

  /// The arena owns the message.
  pb::Message& New(const MessageType& type, pb::Arena& arena) {
    return *factory_.GetPrototype(pool_.FindMessageTypeByName(std::string(type.name)))->New(&arena);
  }

  pb::util::TypeResolver* resolver() { return resolver_.get(); }

 private:
  Pool() : resolver_(pb::util::NewTypeResolverForDescriptorPool(kUrlPrefix, &pool_)) {
    pb::FileDescriptorSet files;
    files.ParseFromString(std::string(EmbeddedDescriptors()));
    for (const pb::FileDescriptorProto& file : files.file()) pool_.BuildFile(file);
  }

  pb::DescriptorPool pool_;
  pb::DynamicMessageFactory factory_;
  std::unique_ptr<pb::util::TypeResolver> resolver_;
};

struct FirstError : pb::io::ErrorCollector {
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view message) override {
#else
  void AddError(int line, int column, const std::string& message) override {
#endif
    if (!error) error = TextError{line, column, std::string(message)};
  }

  std::optional<TextError> error;
};

int SizeOf(std::string_view bytes) {
  if (bytes.size() > kMaxFileBytes) {
    Refuse(ErrorKind::kTooLarge,
           "protobuf cannot convert more than 2 GiB at once; use a smaller graph");
  }
  return static_cast<int>(bytes.size());
}

std::string Url(const MessageType& type) { return std::format("{}/{}", kUrlPrefix, type.name); }

}  // namespace

std::optional<TextError> ParseText(const MessageType& type, std::string_view text,
                                   std::string& out) {
  pb::Arena arena;
  pb::Message& message = Pool::Get().New(type, arena);
#if GOOGLE_PROTOBUF_VERSION < 4022000
  // It would log each string that is not UTF-8, which the caller goes on to refuse.
  const pb::LogSilencer silencer;
#endif
  FirstError errors;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  parser.SetRecursionLimit(kMaxMessageNesting);
  // No field is required, and looking for missing ones takes another walk.
  parser.AllowPartialMessage(true);
  pb::io::ArrayInputStream input(text.data(), SizeOf(text));
  if (parser.Parse(&input, &message)) message.AppendPartialToString(&out);
  if (errors.error && errors.error->message.starts_with("Message is too deep")) RefuseDeepNesting();
  return errors.error;
}

void PrintText(const MessageType& type, std::string_view bytes, int level, std::string& out) {
  pb::Arena arena;
  pb::Message& message = Pool::Get().New(type, arena);
  if (!message.ParsePartialFromArray(bytes.data(), SizeOf(bytes))) RefuseDeepNesting();
  pb::TextFormat::Printer printer;
  printer.SetInitialIndentLevel(level);
  std::string text;
  printer.PrintToString(message, &text);
  out.append(text);
}

std::expected<std::string, std::string> ParseJson(const MessageType& type, std::string_view json) {
  std::string bytes;
  pb::io::ArrayInputStream input(json.data(), SizeOf(json));
  pb::io::StringOutputStream output(&bytes);
  const auto status =
      pb::util::JsonToBinaryStream(Pool::Get().resolver(), Url(type), &input, &output);
  if (!status.ok()) return std::unexpected(std::string(status.message()));
  return bytes;
}

std::expected<std::string, std::string> PrintJson(const MessageType& type, std::string_view bytes) {
  std::string json;
  pb::io::ArrayInputStream input(bytes.data(), SizeOf(bytes));
  pb::io::StringOutputStream output(&json);
  const auto status =
      pb::util::BinaryToJsonStream(Pool::Get().resolver(), Url(type), &input, &output);
  if (!status.ok()) return std::unexpected(std::string(status.message()));
  return json;
}

}  // namespace phasor::tf::reflection
