#include "described/credentials.hpp"

#include <bit>

#include "pfx/decode/short_text.hpp"

namespace pfx::format {
namespace {

constexpr unsigned word_bits = 32;

void print_capabilities(Walker& walker, std::array<uint32_t, 2> words) {
  std::array<FlagPart, 2 * word_bits> parts;
  ShortText<2048> names;
  size_t count = 0;
  for (unsigned index = 0; index < words.size(); ++index) {
    const size_t first = count;
    uint32_t unknown = words[index];
    for (uint32_t rest = unknown; rest; rest &= rest - 1) {
      const int bit = std::countr_zero(rest);
      const std::string_view name = walker.name_of(type::capability, index * word_bits + bit);
      if (name.empty()) continue;
      const size_t start = names.size();
      parts[count] = {names.add("1<<").add(name).view().substr(start), 1U << bit, count == first};
      unknown &= ~parts[count++].bits;
    }
    if (!unknown) continue;
    parts[count] = {{}, unknown, count == first, Radix::hex, count == first ? "CAP_???" : ""};
    ++count;
  }
  walker.sink().flags({uint64_t{words[1]} << word_bits | words[0], {parts.data(), count}});
}

}  // namespace

void capability_sets(Walker& walker, const Subject& subject) {
  constexpr std::array<std::string_view, 3> names{"effective", "permitted", "inheritable"};
  constexpr size_t header_size = 8;
  if (walker.memory(subject.parameters[0], header_size, Phase::entry).bytes.size() < header_size) {
    return walker.sink().address(subject.address);
  }
  const auto word = [&](size_t index) {
    return load<uint32_t>(subject.from(index * sizeof(uint32_t)).bytes);
  };
  walker.begin(Compound::structure);
  for (size_t index = 0; index < names.size(); ++index) {
    walker.item(names[index]);
    print_capabilities(walker, {word(index), word(names.size() + index)});
  }
  walker.end();
}

}  // namespace pfx::format
