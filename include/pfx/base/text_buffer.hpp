#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace pfx {

// Text that grows at its end. Unlike std::string's, its appends are inlined, which matters at
// dozens a line. It allocates only to outgrow its longest content.
class TextBuffer {
 public:
  using value_type = char;  // for std::back_inserter

  TextBuffer() = default;
  TextBuffer(const TextBuffer&) = delete;
  TextBuffer& operator=(const TextBuffer&) = delete;

  void push_back(char character) { *take(1) = character; }
  void append(std::string_view text) {
    if (!text.empty()) std::memcpy(take(text.size()), text.data(), text.size());
  }
  void append(size_t count, char character) { std::memset(take(count), character, count); }
  template <typename Integer>
  void append_number(Integer value, int base = 10) {
    constexpr size_t longest = 24;
    char* const start = room(longest);
    commit(std::to_chars(start, start + longest, value, base).ptr);
  }
  TextBuffer& operator+=(std::string_view text) {
    append(text);
    return *this;
  }
  TextBuffer& operator+=(char character) {
    push_back(character);
    return *this;
  }

  // Where up to `count` characters may be written; commit() then takes the end of what was.
  char* room(size_t count) {
    return static_cast<size_t>(limit_ - end_) >= count ? end_ : grow(count);
  }
  void commit(char* end) { end_ = end; }

  std::string_view view() const { return {storage_.data(), size()}; }
  size_t size() const { return static_cast<size_t>(end_ - storage_.data()); }
  bool empty() const { return size() == 0; }
  void truncate(size_t length) { end_ = storage_.data() + std::min(length, size()); }
  void clear() { end_ = storage_.data(); }

 private:
  char* take(size_t count) {
    char* const start = room(count);
    end_ = start + count;
    return start;
  }
  [[gnu::cold, gnu::noinline]] char* grow(size_t count) {
    const size_t used = size();
    storage_.resize(2 * (used + count));
    limit_ = storage_.data() + storage_.size();
    return end_ = storage_.data() + used;
  }

  std::vector<char> storage_ = std::vector<char>(256);
  char* end_ = storage_.data();
  char* limit_ = end_ + storage_.size();
};

}  // namespace pfx
