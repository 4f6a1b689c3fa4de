// What an input does to a process's image. It names a word by when it is read, since addresses
// differ from one start of a program to the next.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "tests/fuzz/runtimes/links.hpp"

namespace pfx::fuzzing {

// An input is an array of these. Each field counts modulo the number of its choices.
struct Damage {
  enum Target : uint8_t { memory, cycle, link, stack, registers, items, records, signal, targets };
  enum Change : uint8_t {
    add,
    flip_bit,
    set_byte,
    set_extreme,
    copy_earlier_word,
    point_at_earlier_word,
    fail,
    changes
  };
  enum Duration : uint8_t { always, once, every_other_read, durations };

  // Half of all choices mean one of the first three, which are in the process's memory.
  Target target() const {
    return Target(target_choice / 2 % (target_choice % 2 ? targets : stack));
  }
  Change change() const { return Change(change_choice % changes); }
  Duration duration() const { return Duration(change_choice / changes % durations); }
  // The last are preferred, since a runtime's first call also reads thousands of rows of tables.
  size_t read_among(size_t reads) const {
    const size_t range = std::min(reads, size_t{16} << operand % 13);
    return range == 0 ? 0 : reads - 1 - read % range;
  }

  uint8_t target_choice;
  uint8_t change_choice;
  uint8_t step;  // the call of the runtime in which it happens
  uint8_t word;
  uint16_t read;  // of that call
  uint8_t operand;
  uint8_t place;  // within the word
};

// `width` is in bytes.
inline uint64_t damaged(const Damage& damage, uint64_t value, size_t width,
                        std::span<const Word> earlier) {
  constexpr std::array<uint64_t, 10> extremes{
      0, 1, 0xffff, 1 << 20, 1 << 28, INT32_MAX, 1U << 31, UINT32_MAX, INT64_MAX, UINT64_MAX};
  const Word other = earlier.empty() ? Word() : earlier.rbegin()[damage.operand % earlier.size()];
  const size_t shift = damage.place % width * 8;
  switch (damage.change()) {
    case Damage::add:
      return value + (static_cast<uint64_t>(static_cast<int8_t>(damage.operand)) << shift);
    case Damage::flip_bit:
      return value ^ uint64_t { 1 } << damage.operand % 8 << shift;
    case Damage::set_byte:
      return (value & ~(uint64_t{0xff} << shift)) | uint64_t{damage.operand} << shift;
    case Damage::set_extreme: {
      const uint64_t extreme = extremes[damage.operand % extremes.size()];
      return shift == 32 ? extreme << 32 | (value & UINT32_MAX) : extreme;
    }
    case Damage::copy_earlier_word:
      return other.value;
    case Damage::point_at_earlier_word:
      return other.address - shift;
    default:
      return 0;
  }
}

// Bytes that were copied from `address`. They are cut short in place of a failure.
inline void damage_copy(const Damage& damage, uint64_t address, std::vector<std::byte>& bytes) {
  std::vector<Word> words;
  for (size_t at = 0; at + 8 <= bytes.size(); at += 8)
    words.push_back({address + at, load<uint64_t>(Bytes(bytes).subspan(at))});
  if (words.empty()) return;
  const size_t index = damage.read % words.size();
  if (damage.change() == Damage::fail) return bytes.resize(index * 8 + damage.place % 8);
  // Those on both sides count as earlier.
  const auto around = std::span(words).first(std::min(index + 64, words.size()));
  const uint64_t value = damaged(damage, words[index].value, 8, around);
  std::memcpy(&bytes[index * 8], &value, sizeof value);
}

class DamagedMemory final : public ProcessMemory {
 public:
  explicit DamagedMemory(ProcessMemory& intact) : intact_(intact) {}

  void begin_step() {
    reads_ = 0;
    planned_.clear();
  }
  // Damages what one of the coming reads takes.
  void plan(const Damage& damage, size_t read) { planned_.emplace_back(read, damage); }
  void redirect(const Damage& damage, std::span<const Word> links) {
    if (links.empty()) return;
    Word link = links[damage.read % links.size()];
    if (damage.target() == Damage::cycle) {
      patches_.push_back({Damage{}, bent_back(link, damage.operand % 3, links)});
    } else {
      link.value = damaged(damage, link.value, link.width, links);
      patches_.push_back({damage, link});
    }
  }
  size_t reads_in_step() const { return reads_; }

  bool read(uint64_t address, std::span<std::byte> bytes) override {
    const size_t number = reads_++;
    if (!intact_.read(address, bytes)) return false;
    if (bytes.empty()) return true;
    for (const auto& [read, damage] : planned_) {
      if (read == number) add_patch(damage, address, bytes);
    }
    for (Patch& patch : patches_) {
      if (!patch.apply(address, bytes)) return false;
    }
    remember(address, bytes);
    return true;
  }

 private:
  static constexpr size_t max_remembered_words = 4096, max_remembered_read_bytes = 512;

  struct Patch {
    bool apply(uint64_t start, std::span<std::byte> bytes) {
      if (word.address >= start + bytes.size() || word.address + word.width <= start) return true;
      const size_t earlier_reads = reads++;
      if (damage.duration() == Damage::once && earlier_reads != 0) return true;
      if (damage.duration() == Damage::every_other_read && earlier_reads % 2 != 0) return true;
      for (size_t index = 0; index < word.width; ++index) {
        const uint64_t at = word.address + index - start;
        if (at < bytes.size()) bytes[at] = bytes_of(word.value)[index];
      }
      return damage.change() != Damage::fail;
    }

    Damage damage;
    Word word;
    size_t reads = 0;
  };

  std::vector<Word>& earlier_words(size_t width) { return width < 8 ? narrow_words_ : wide_words_; }

  void add_patch(const Damage& damage, uint64_t address, Bytes bytes) {
    const size_t width = std::min<size_t>(bytes.size(), 8);
    const size_t at = damage.word % (bytes.size() / width) * width;
    const auto value = load<uint64_t>(bytes.subspan(at, width));
    patches_.push_back(
        {damage, {address + at, damaged(damage, value, width, earlier_words(width)), width}});
  }

  void remember(uint64_t address, Bytes bytes) {
    const size_t width = std::min<size_t>(bytes.size(), 8);
    if (width < 4) return;
    std::vector<Word>& words = earlier_words(width);
    if (words.size() > max_remembered_words) words.erase(words.begin(), words.end() - UINT8_MAX);
    for (size_t at = 0; at + width <= std::min(bytes.size(), max_remembered_read_bytes);
         at += width) {
      const auto value = load<uint64_t>(bytes.subspan(at, width));
      if (value > UINT16_MAX) words.push_back({address + at, value});
    }
  }

  ProcessMemory& intact_;
  size_t reads_ = 0;
  std::vector<std::pair<size_t, Damage>> planned_;
  std::vector<Patch> patches_;
  std::vector<Word> narrow_words_, wide_words_;  // that may be pointers, the latest last
};

}  // namespace pfx::fuzzing
