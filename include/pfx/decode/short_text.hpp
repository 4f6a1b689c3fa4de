#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

namespace pfx {

// A few words built on the stack, for a name, comment or phrase. What does not fit is dropped.
template <size_t Capacity = 128>
class ShortText {
 public:
  ShortText& add(std::string_view text) {
    size_ += text.copy(characters_.data() + size_, Capacity - size_);
    return *this;
  }
  // Padded with zeros to `digits`.
  template <typename Integer>
  ShortText& add_number(Integer value, int base = 10, size_t digits = 0) {
    std::array<char, 24> buffer{};
    const char* const end = std::to_chars(buffer.begin(), buffer.end(), value, base).ptr;
    const std::string_view text(buffer.data(), end);
    for (size_t length = text.size(); length < digits; ++length) add("0");
    return add(text);
  }
  ShortText& add_hex(unsigned long long value) {
    return add(value ? "0x" : "").add_number(value, 16);
  }

  size_t size() const { return size_; }
  std::string_view view() const { return {characters_.data(), size_}; }

 private:
  std::array<char, Capacity> characters_;
  size_t size_ = 0;
};

}  // namespace pfx
