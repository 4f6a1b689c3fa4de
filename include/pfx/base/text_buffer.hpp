#pragma once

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

  void push_back(char character) {
    *room(1) = character;
    ++size_;
  }
  void append(std::string_view text) {
    if (text.empty()) return;
    std::memcpy(room(text.size()), text.data(), text.size());
    size_ += text.size();
  }
  void append(size_t count, char character) {
    std::memset(room(count), character, count);
    size_ += count;
  }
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
    if (storage_.size() - size_ < count) storage_.resize(2 * (size_ + count));
    return storage_.data() + size_;
  }
  void commit(const char* end) { size_ = static_cast<size_t>(end - storage_.data()); }

  std::string_view view() const { return {storage_.data(), size_}; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  void truncate(size_t size) { size_ = size < size_ ? size : size_; }
  void clear() { size_ = 0; }

 private:
  std::vector<char> storage_ = std::vector<char>(256);
  size_t size_ = 0;
};

}  // namespace pfx
