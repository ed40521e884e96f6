// Who may see the page. Other users of the machine can reach its port, and so can any web site
// that is open in the owner's browser.
#pragma once

#include <chrono>
#include <deque>
#include <filesystem>
#include <optional>
#include <string>

#include "daemon/http/message.h"

namespace phasor::http {

/// 128 random bits in hex.
std::string MakeSecret();

/// Reads the secret from a private file, first writing a new one if the file has none.
std::string LoadOrCreateSecret(const std::filesystem::path& file);

class Gate {
 public:
  explicit Gate(std::string token) : token_(std::move(token)) {}

  const std::string& token() const { return token_; }

  /// Returns a response if the request must go no further. Otherwise strips the token from its
  /// path. The token is a path prefix so that the page's files can use relative links.
  std::optional<Response> Check(Request& request);

  /// Returns a short-lived, single-use path that redirects to `location`. Unlike the token, it is
  /// safe on a browser's command line, which every user of the machine can read.
  std::string IssueTicket(std::string location);

 private:
  struct Ticket {
    std::string secret;
    std::string location;
    std::chrono::steady_clock::time_point expiry;
  };

  std::optional<Response> Redeem(std::string_view secret);

  std::string token_;
  std::deque<Ticket> tickets_;
};

}  // namespace phasor::http
