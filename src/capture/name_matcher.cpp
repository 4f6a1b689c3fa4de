#include "pfx/capture/name_matcher.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <string_view>

#include "pfx/base/error.hpp"
#include "pfx/records/wire.h"

namespace pfx {
namespace {

constexpr size_t longest_name = PFX_COMM_BYTES - 1;
constexpr size_t state_bits = 64;

// What matches one byte, such as "a", "?", "\*" or "[^0-9]"; and whether a '*' comes after it.
struct Element {
  std::string pattern;
  bool star_follows = false;
};

size_t element_length(std::string_view glob) {
  if (glob.front() == '\\') return 2;
  if (glob.front() != '[') return 1;
  const bool negated = glob.starts_with("[!") || glob.starts_with("[^");
  const size_t first = negated ? 2 : 1;
  for (size_t i = first; i < glob.size(); ++i) {
    if (glob[i] == ']' && i != first) return i + 1;
    const size_t class_end = glob.substr(i).starts_with("[:") ? glob.find(":]", i) : glob.npos;
    if (class_end != glob.npos) i = class_end + 1;
    if (glob[i] == '\\') ++i;
  }
  return 1;  // an unclosed bracket stands for itself
}

// The first element stands for the start of the name.
std::vector<Element> parse_glob(const std::string& glob) {
  std::vector<Element> elements(1);
  bool has_star = false;
  for (std::string_view rest = glob; !rest.empty();) {
    const std::string_view pattern = rest.substr(0, element_length(rest));
    rest.remove_prefix(pattern.size());
    if (pattern == "*") {
      has_star = elements.back().star_follows = true;
    } else if (elements.size() <= longest_name) {
      elements.push_back({pattern == "\\" ? "\\\\" : std::string(pattern)});
    } else if (has_star) {
      throw Error(fmt::format("--comm '{}' cannot match: the kernel keeps {} bytes of a name",
                              printable(glob.substr(0, 64)), longest_name));
    } else {
      break;
    }
  }
  return elements;
}

}  // namespace

std::vector<pfx_name_matcher> compile_name_globs(const std::vector<std::string>& globs) {
  std::vector<pfx_name_matcher> matchers;
  size_t used = state_bits;
  for (const std::string& glob : globs) {
    const std::vector<Element> elements = parse_glob(glob);
    if (used + elements.size() > state_bits) {
      matchers.emplace_back();
      used = 0;
    }
    pfx_name_matcher& matcher = matchers.back();
    matcher.starts |= 1ULL << used;
    for (const Element& element : elements) {
      const uint64_t bit = 1ULL << used++;
      if (element.star_follows) matcher.stars |= bit;
      for (int byte = 1; byte < 256; ++byte) {
        const char name[] = {static_cast<char>(byte), '\0'};
        if (fnmatch(element.pattern.c_str(), name, 0) == 0) matcher.accepts[byte] |= bit;
      }
    }
    matcher.ends |= 1ULL << (used - 1);
  }
  return matchers;
}

}  // namespace pfx
