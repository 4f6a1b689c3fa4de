#include "pfx/requests/url.hpp"

#include <algorithm>

#include "pfx/base/words.hpp"
#include "pfx/requests/protocol.hpp"
#include "pfx/requests/secrets.hpp"

namespace pfx {
namespace {

bool names_secret_parameter(std::string_view name) {
  constexpr std::string_view endings[] = {"key", "sig",     "signature", "code",   "pw",
                                          "sid", "session", "sessionid", "sessid", "jwt"};
  return mentions_secret(name) || std::ranges::any_of(endings, [&](std::string_view ending) {
           return name.size() >= ending.size() &&
                  equal_ignoring_case(name.substr(name.size() - ending.size()), ending);
         });
}

// Each begins with its separator. A value may itself be a URL with parameters.
void append_parameters(std::string& text, std::string_view parameters) {
  while (!parameters.empty()) {
    const std::string_view parameter = parameters.substr(0, parameters.find('&', 1));
    const std::string_view name = parameter.substr(0, parameter.find('='));
    const std::string_view value = parameter.substr(name.size());
    const bool is_secret = names_secret_parameter(name) || mentions_secret(value) ||
                           value.find_first_of("?;") != std::string_view::npos;
    text += name;
    text += is_secret && !value.empty() ? "=?" : value;
    parameters.remove_prefix(parameter.size());
  }
}

// A part of a path that has a digit is taken for an id, unless it is a version such as "v2".
void append_shape(std::string& kind, std::string_view path) {
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find('/', 1));
    const bool is_version = part.starts_with("/v") && part.size() <= 4;
    const bool is_id = part.starts_with('/') && !is_version &&
                       std::ranges::any_of(part, [](char c) { return c >= '0' && c <= '9'; });
    kind += is_id ? "/*" : part;
    path.remove_prefix(part.size());
  }
}

}  // namespace

Wording http_wording(std::string_view method, std::string_view target, bool is_cut) {
  Wording wording;
  std::string& text = wording.text;
  text.append(method).push_back(' ');
  // A request to a proxy names the server, and may give a user and password before it.
  if (!target.starts_with('/')) {
    const size_t scheme_end = target.find("://");
    const size_t host = scheme_end == std::string_view::npos ? 0 : scheme_end + 3;
    const std::string_view origin = target.substr(0, target.find_first_of("/?", host));
    const size_t user_end = origin.rfind('@');
    text += origin.substr(0, host);
    if (!is_cut || origin.size() < target.size())
      text += origin.substr(user_end == std::string_view::npos ? host : user_end + 1);
    target.remove_prefix(origin.size());
  }
  wording.kind = text;
  const std::string_view path = target.substr(0, target.find_first_of("?;"));
  append_shape(wording.kind, path);
  text += path;
  append_parameters(text, target.substr(path.size()));
  if (is_cut) text += "...";
  return wording;
}

}  // namespace pfx
