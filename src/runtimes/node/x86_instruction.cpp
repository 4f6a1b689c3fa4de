#include "pfx/runtimes/node/x86_instruction.hpp"

#include <algorithm>
#include <string_view>

namespace pfx {
namespace {

// What follows each opcode of one byte, 16 to a line:
//   m  operands          b  a byte        z  2 or 4 bytes      w  2 bytes    q  an address
//   B  operands, then b  Z  operands, then z                   v  2, 4 or 8 bytes
//   t  operands, then b or z if it is a test                   p  it is a prefix
constexpr std::string_view x86_forms =
    "mmmmbz..mmmmbz.."
    "mmmmbz..mmmmbz.."
    "mmmmbzp.mmmmbzp."
    "mmmmbzp.mmmmbzp."
    "................"
    "................"
    "...mppppzZbB...."
    "bbbbbbbbbbbbbbbb"
    "BZ.Bmmmmmmmmmmmm"
    "................"
    "qqqq....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBw...BZ..w..b.."
    "mmmm....mmmmmmmm"
    "bbbbbbbbzz.b...."
    "p.pp..tt......mm";

// Maps 1, 2 and 3 are those after 0f, 0f 38 and 0f 3a.
char x86_form_in_map(unsigned map, uint8_t opcode) {
  const auto is_in = [opcode](std::string_view list) {
    return list.find(static_cast<char>(opcode)) != list.npos;
  };
  if (map != 1) return map == 3 ? 'B' : 'm';
  if (opcode >> 4 == 8) return 'z';
  if (is_in("\x05\x0b\x31\x77\xa2") || opcode >> 3 == 0xc8 >> 3) return '.';
  return is_in("\x70\x71\x72\x73\xa4\xac\xba\xc2\xc4\xc5\xc6") ? 'B' : 'm';
}

}  // namespace

X86Instruction decode_x86(Bytes code) {
  size_t at = 0;
  const auto next = [&] { return load<uint8_t>(bytes_after(code, at++)); };
  uint8_t opcode = next(), rex = 0;
  bool is_short = false;
  for (; x86_forms[opcode] == 'p'; opcode = next()) is_short |= opcode == 0x66;
  if (opcode >> 4 == 4) {
    rex = opcode;
    opcode = next();
  }

  X86Instruction found{.opcode = opcode};
  char form = x86_forms[opcode];
  if (opcode == 0x0f) {
    const uint8_t second = next();
    const unsigned map = second == 0x38 ? 2 : second == 0x3a ? 3 : 1;
    form = x86_form_in_map(map, map == 1 ? second : next());
  } else if (opcode == 0xc4 || opcode == 0xc5) {  // VEX
    const unsigned map = opcode == 0xc4 ? next() & 0x1f : 1;
    next();
    form = x86_form_in_map(map, next());
    found.opcode = 0x0f;
  }

  if (opcode >> 4 == 7 || (opcode == 0x0f && form == 'z')) found.opcode = 0x70;

  const auto extended = [rex](unsigned number, unsigned bit) {
    return static_cast<uint8_t>((number & 7) | (rex & bit ? 8 : 0));
  };
  if (opcode >> 4 == 5) found.operand = extended(opcode, 1);
  if (form == 'm' || form == 'B' || form == 'Z' || form == 't') {
    const uint8_t operands = next();
    const unsigned mode = operands >> 6;
    found.reg = extended(operands >> 3, 4);
    if (mode == 3) found.operand = extended(operands, 1);
    const bool has_index_byte = mode != 3 && (operands & 7) == 4;
    const uint8_t base = has_index_byte ? next() : operands;
    if (has_index_byte && base == 0x24 && (rex & 3) == 0) {
      const Bytes distance = bytes_after(code, at);
      found.stack_offset = mode == 0   ? 0
                           : mode == 1 ? load<int8_t>(distance)
                                       : load<int32_t>(distance);
    }
    at += mode == 1 ? 1 : mode == 2 || (mode == 0 && (base & 7) == 5) ? 4 : 0;
    if (form == 't') form = (found.reg & 7) > 1 ? 'm' : opcode == 0xf6 ? 'b' : 'z';
  }

  const Bytes rest = bytes_after(code, at);
  if (form == 'b' || form == 'B') {
    found.immediate = load<int8_t>(rest);  // NOLINT(bugprone-signed-char-misuse)
    at += 1;
  } else if (form == 'q' || (form == 'v' && rex & 8)) {
    at += 8;
  } else if (form == 'w' || form == 'z' || form == 'Z' || form == 'v') {
    found.immediate = load<int32_t>(rest);
    at += form == 'w' || is_short ? 2 : 4;
  }
  found.length = static_cast<uint8_t>(std::min(at, X86Instruction::max_bytes));
  return found;
}

}  // namespace pfx
