#include "daemon/http/gate.h"

#include <openssl/crypto.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <format>
#include <fstream>
#include <system_error>

#include "engine/base/error.h"
#include "text/format.h"

namespace phasor::http {
namespace {

constexpr std::size_t kSecretBytes = 16;
constexpr std::size_t kMostTickets = 16;
constexpr std::chrono::minutes kTicketLife(2);

/// Takes the same time wherever they differ.
bool IsSecret(std::string_view given, std::string_view secret) {
  return given.size() == secret.size() &&
         CRYPTO_memcmp(given.data(), secret.data(), secret.size()) == 0;
}

/// Any other name could be a web site's, made to resolve here. The port may be a tunnel's.
bool IsLoopback(std::string_view host) {
  const std::size_t colon = host.rfind(':');
  if (colon != std::string_view::npos &&
      host.find_first_not_of("0123456789", colon + 1) == std::string_view::npos) {
    host = host.substr(0, colon);
  }
  return host == "127.0.0.1" || host == "localhost" || host == "[::1]";
}

Response Refusing(unsigned status, std::string_view why) {
  return {.status = status, .body = std::format("{}\n", why)};
}

}  // namespace

std::string MakeSecret() {
  std::array<unsigned char, kSecretBytes> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0) {
    throw std::system_error(errno, std::system_category(), "no random bytes for a token");
  }
  return HexText(bytes);
}

std::string LoadOrCreateSecret(const std::filesystem::path& file) {
  std::string secret;
  std::ifstream(file) >> secret;
  if (secret.size() == 2 * kSecretBytes &&
      secret.find_first_not_of("0123456789abcdef") == std::string::npos) {
    return secret;
  }
  secret = MakeSecret();
  // The process's umask makes it private.
  if (!(std::ofstream(file) << secret << '\n' << std::flush)) {
    Refuse(ErrorKind::kStorage, "cannot write {}; make room on its disk", file.native());
  }
  return secret;
}

std::optional<Response> Gate::Check(Request& request) {
  if (!IsLoopback(request.host)) return Refusing(403, "The host must be 127.0.0.1 or localhost.");
  if (!request.origin.empty() && request.origin != "http://" + request.host) {
    return Refusing(403, "Requests from other sites are refused.");
  }
  if (request.method != "GET" && request.method != "HEAD") {
    return Refusing(405, "This server only reads. Use `phasor` to change a graph.");
  }
  if (const std::size_t slash = request.path.find('/', 1);
      slash != std::string::npos && IsSecret(request.path.substr(1, slash - 1), token_)) {
    request.path.erase(0, slash);
    return std::nullopt;
  }
  if (IsSecret(request.query.First("token"), token_)) return std::nullopt;
  return Redeem(request.query.First("ticket"))
      .value_or(Refusing(403, "The token is missing or out of date. Run `phasor view` again."));
}

std::string Gate::IssueTicket(std::string location) {
  if (tickets_.size() == kMostTickets) tickets_.pop_front();
  tickets_.push_back(
      {MakeSecret(), std::move(location), std::chrono::steady_clock::now() + kTicketLife});
  return "/?ticket=" + tickets_.back().secret;
}

std::optional<Response> Gate::Redeem(std::string_view secret) {
  const auto ticket = std::ranges::find_if(
      tickets_, [secret](const Ticket& issued) { return IsSecret(secret, issued.secret); });
  if (ticket == tickets_.end() || ticket->expiry < std::chrono::steady_clock::now()) {
    return std::nullopt;
  }
  Response redirection = {.status = 303, .location = std::move(ticket->location)};
  tickets_.erase(ticket);
  return redirection;
}

}  // namespace phasor::http
