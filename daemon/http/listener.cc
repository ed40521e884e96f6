#include "daemon/http/listener.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <optional>
#include <set>

#include "daemon/process/log.h"

namespace phasor::http {
namespace {

namespace asio = boost::asio;
namespace wire = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;

constexpr std::size_t kMostConnections = 256;
constexpr std::uint32_t kMostHeaderBytes = 60'000;
/// To send a request, or to take its response.
constexpr std::chrono::seconds kPatience(30);
constexpr std::chrono::milliseconds kAcceptRetry(100);

/// The page may load its own files and ask its own daemon, and nothing may embed or keep it.
constexpr std::pair<const char*, const char*> kSafetyHeaders[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cache-Control", "no-store"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
};

Request Translate(const wire::request<wire::empty_body>& message) {
  const std::string_view target = message.target();
  const std::size_t mark = target.find('?');
  return {.method = message.method_string(),
          .path = std::string(target.substr(0, mark)),
          .query = Query(mark == std::string_view::npos ? "" : target.substr(mark + 1)),
          .host = message[wire::field::host],
          .origin = message[wire::field::origin]};
}

/// Reads a request, waits for its response, writes that, and starts again.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using Set = std::set<std::shared_ptr<Connection>>;

  /// Neither reference is used after Close().
  Connection(Tcp::socket socket, const Listener::Handler& handler, Set& open)
      : socket_(std::move(socket)),
        deadline_(socket_.get_executor()),
        handler_(handler),
        open_(open) {}

  void Read() {
    pending_ = nullptr;
    parser_.emplace().header_limit(kMostHeaderBytes);
    StartDeadline();
    wire::async_read_header(socket_, buffer_, *parser_, Then(&Connection::OnRead));
  }

  void Close() {
    if (!socket_.is_open()) return;
    pending_ = nullptr;
    error_code ignored;
    socket_.close(ignored);
    deadline_.cancel();
    open_.erase(shared_from_this());
  }

 private:
  /// A completion handler, which does nothing once the connection is closed.
  using Completion = std::function<void(error_code, std::size_t)>;
  Completion Then(void (Connection::*next)(error_code)) {
    return [self = shared_from_this(), next](error_code error, std::size_t) {
      if (self->socket_.is_open()) (*self.*next)(error);
    };
  }

  void StartDeadline() {
    deadline_.expires_after(kPatience);
    deadline_.async_wait([self = shared_from_this()](error_code error) {
      if (!error) self->Close();
    });
  }

  void OnRead(error_code error) {
    if (error == wire::error::header_limit)
      return Write({.status = 431, .body = "The request is too long.\n"});
    if (error) return Close();
    deadline_.cancel();
    socket_.async_wait(Tcp::socket::wait_read, [self = shared_from_this()](error_code failure) {
      // Readable with nothing to read: the client has left.
      char byte = 0;
      if (failure || !self->socket_.is_open()) return;
      const auto got = recv(self->socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT);
      if (got == 0 || (got < 0 && errno != EAGAIN)) self->Close();
    });
    pending_ = kj::evalNow([this] { return handler_(Translate(parser_->get())); })
                   .catch_([](kj::Exception&& fault) {
                     LogError("a page's request failed: {}", fault.getDescription().cStr());
                     return Response{.status = 500, .body = "It failed; see the daemon's log.\n"};
                   })
                   .then([this](Response response) { Write(std::move(response)); })
                   .eagerlyEvaluate(nullptr);
  }

  void Write(Response response) {
    error_code ignored;
    socket_.cancel(ignored);
    response_ = {};
    response_.result(response.status);
    for (const auto& [name, value] : kSafetyHeaders) response_.set(name, value);
    response_.set(wire::field::content_type, response.type);
    if (!response.location.empty()) response_.set(wire::field::location, response.location);
    if (response_.result() == wire::status::method_not_allowed) {
      response_.set(wire::field::allow, "GET, HEAD");
    }
    // A request's body is never read, so nothing can follow one.
    response_.keep_alive(parser_->is_done() && parser_->keep_alive());
    response_.content_length(response.body.size());
    if (parser_->get().method() != wire::verb::head) response_.body() = std::move(response.body);
    StartDeadline();
    wire::async_write(socket_, response_, Then(&Connection::OnWritten));
  }

  void OnWritten(error_code error) {
    const bool again = !error && response_.keep_alive();
    response_ = {};
    again ? Read() : Close();
  }

  Tcp::socket socket_;
  asio::steady_timer deadline_;
  const Listener::Handler& handler_;
  Set& open_;
  boost::beast::flat_buffer buffer_{2 * kMostHeaderBytes};
  std::optional<wire::request_parser<wire::empty_body>> parser_;
  wire::response<wire::string_body> response_;
  kj::Promise<void> pending_ = nullptr;
};

}  // namespace

class Listener::Impl : public std::enable_shared_from_this<Impl> {
 public:
  Impl(asio::io_context& io, std::uint16_t port, Handler handler)
      : acceptor_(io, {asio::ip::address_v4::loopback(), port}),
        retry_(io),
        handler_(std::move(handler)) {}

  std::uint16_t port() const { return acceptor_.local_endpoint().port(); }

  void Accept() {
    if (!acceptor_.is_open()) return;
    acceptor_.async_accept([self = shared_from_this()](error_code error, Tcp::socket socket) {
      if (!self->acceptor_.is_open()) return;
      if (!error) self->Admit(std::move(socket));
      self->retry_.expires_after(error ? kAcceptRetry : kAcceptRetry.zero());
      self->retry_.async_wait([self](error_code) { self->Accept(); });
    });
  }

  void Close() {
    error_code ignored;
    acceptor_.close(ignored);
    for (const std::shared_ptr<Connection>& connection : Connection::Set(open_)) {
      connection->Close();
    }
  }

 private:
  void Admit(Tcp::socket socket) {
    if (open_.size() >= kMostConnections) return;
    error_code ignored;
    socket.set_option(Tcp::no_delay(true), ignored);
    const auto connection = std::make_shared<Connection>(std::move(socket), handler_, open_);
    open_.insert(connection);
    connection->Read();
  }

  Tcp::acceptor acceptor_;
  asio::steady_timer retry_;
  Handler handler_;
  Connection::Set open_;
};

Listener::Listener(EventLoop& loop, std::uint16_t port, Handler handler) {
  try {
    impl_ = std::make_shared<Impl>(loop.io(), port, std::move(handler));
  } catch (const boost::system::system_error& failure) {
    Refuse(ErrorKind::kUsage, "cannot listen on 127.0.0.1:{}: {}; choose another port with --http",
           port, failure.code().message());
  }
  impl_->Accept();
}

Listener::~Listener() { impl_->Close(); }

std::uint16_t Listener::port() const { return impl_->port(); }

}  // namespace phasor::http
