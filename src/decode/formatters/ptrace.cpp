#include "described/ptrace.hpp"

#include "pfx/decode/short_text.hpp"

namespace pfx::format {

namespace {

constexpr std::string_view registers_64[] = {"R15", "R14",      "R13", "R12", "RBP", "RBX", "R11",
                                             "R10", "R9",       "R8",  "RAX", "RCX", "RDX", "RSI",
                                             "RDI", "ORIG_RAX", "RIP", "CS",  "EFL", "RSP", "SS"};

struct UserField {
  uint64_t offset;
  std::string_view name;
};
constexpr UserField user_fields[] = {{216, "u_fpvalid"},   {224, "i387"},      {736, "u_tsize"},
                                     {744, "u_dsize"},     {752, "u_ssize"},   {760, "start_code"},
                                     {768, "start_stack"}, {776, "signal"},    {784, "reserved"},
                                     {792, "u_ar0"},       {800, "u_fpstate"}, {808, "magic"},
                                     {816, "u_comm"},      {848, "u_debugreg"}};
constexpr uint64_t user_size = 912;

}  // namespace

// An offset in x86_64's struct user, from the nearest name below it: 8*RIP, 8*SS+8.
void user_offset(Walker& walker, const Subject& subject) {
  const uint64_t offset = subject.number;
  if (offset > user_size || walker.sink().constant_style() == ConstantStyle::raw)
    return walker.sink().address(offset);
  ShortText name;
  uint64_t start = user_size;
  if (offset == user_size) {
    name.add("sizeof(struct user)");
  } else if (offset < user_fields[0].offset) {
    const uint64_t index = std::min<uint64_t>(offset / 8, std::size(registers_64) - 1);
    name.add("8*").add(registers_64[index]);
    start = 8 * index;
  } else {
    const UserField& below =
        *(std::ranges::upper_bound(user_fields, offset, {}, &UserField::offset) - 1);
    name.add("offsetof(struct user, ").add(below.name).add(")");
    start = below.offset;
  }
  if (offset > start) name.add("+").add_number(offset - start);
  walker.sink().constant({offset, name.view()});
}

}  // namespace pfx::format
