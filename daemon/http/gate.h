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

/// The secret that a private file holds, after writing a new one there if it has none.
std::string KeptSecret(const std::filesystem::path& file);

class Gate {
 public:
  explicit Gate(std::string token) : token_(std::move(token)) {}

  const std::string& token() const { return token_; }

  /// Answers a request that may go no further. Otherwise takes the token out of its path, which is
  /// where the page's own files have it, so that they can name each other without it.
  std::optional<Response> Check(Request& request);

  /// A path that redirects to `location` once, if it is asked for soon. It can go on a browser's
  /// command line, where every user of the machine would be able to read the token.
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
