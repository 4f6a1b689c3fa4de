#include "pfx/symbols/disassembler.hpp"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <deque>
#include <map>

#include "pfx/base/error.hpp"

// Only the static build links Capstone. Elsewhere these are null, and it is loaded when needed.
#pragma weak cs_open
#pragma weak cs_close
#pragma weak cs_option
#pragma weak cs_malloc
#pragma weak cs_free
#pragma weak cs_disasm_iter
#pragma weak cs_regs_access

namespace pfx {

struct Disassembler::Library {
  template <typename Function>
  Function* find(Function* linked, const char* name) const {
    if (linked) return linked;
    void* found = handle ? dlsym(handle.get(), name) : nullptr;
    if (!found) throw Error(fmt::format("--annotate needs {}; install Capstone", file));
    return reinterpret_cast<Function*>(found);
  }

  std::string file = fmt::format("libcapstone.so.{}", CS_API_MAJOR);
  std::unique_ptr<void, int (*)(void*)> handle{cs_open ? nullptr : dlopen(file.c_str(), RTLD_NOW),
                                               dlclose};
  decltype(&cs_open) open = find(cs_open, "cs_open");
  decltype(&cs_close) close = find(cs_close, "cs_close");
  decltype(&cs_option) option = find(cs_option, "cs_option");
  decltype(&cs_malloc) allocate = find(cs_malloc, "cs_malloc");
  decltype(&cs_free) release = find(cs_free, "cs_free");
  decltype(&cs_disasm_iter) decode = find(cs_disasm_iter, "cs_disasm_iter");
  decltype(&cs_regs_access) registers_used = find(cs_regs_access, "cs_regs_access");
};

namespace {

constexpr size_t lines_before = 8, lines_after = 3;
constexpr uint64_t max_function_bytes = 1 << 20, max_instruction_bytes = 15, stub_bytes = 16;

// In the order of their encoding, each with its parts.
constexpr std::array<std::array<int, 4>, 8> i386_registers{{
    {X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
    {X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
    {X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
    {X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
    {X86_REG_ESP, X86_REG_SP},
    {X86_REG_EBP, X86_REG_BP},
    {X86_REG_ESI, X86_REG_SI},
    {X86_REG_EDI, X86_REG_DI},
}};

// Decodes instructions in order, and works out the fixed address that each refers to.
class Decoding {
 public:
  Decoding(const Disassembler::Library& library, const ElfFile& file, bool is_thumb, uint64_t start,
           uint64_t size)
      : library_(library),
        file_(file),
        is_thumb_(is_thumb),
        code_(file.read(start, size)),
        rest_(code_),
        address_(start) {
    const uint16_t machine = file.machine();
    const bool is_x86 = machine == EM_X86_64 || machine == EM_386;
    const cs_arch family = is_x86 ? CS_ARCH_X86 : machine == EM_ARM ? CS_ARCH_ARM : CS_ARCH_ARM64;
    const cs_mode x86_mode = machine == EM_386 ? CS_MODE_32 : CS_MODE_64;
    const cs_mode mode = is_x86 ? x86_mode : is_thumb ? CS_MODE_THUMB : CS_MODE_ARM;
    if (!cpu_of_machine(machine) || library.open(family, mode, &handle_) != CS_ERR_OK) return;
    library.option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
    if (is_x86) library.option(handle_, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    // Arm mixes constants into its code. On x86, skipping a byte would lose the boundaries.
    if (!is_x86) library.option(handle_, CS_OPT_SKIPDATA, CS_OPT_ON);
    decoded_ = library.allocate(handle_);
  }
  Decoding(const Decoding&) = delete;
  Decoding& operator=(const Decoding&) = delete;
  ~Decoding() {
    if (decoded_) library_.release(decoded_, 1);
    if (handle_) library_.close(&handle_);
  }

  bool next() {
    const auto* bytes = reinterpret_cast<const uint8_t*>(rest_.data());
    size_t size = rest_.size();
    if (!decoded_ || !library_.decode(handle_, &bytes, &size, &address_, decoded_)) return false;
    rest_ = rest_.last(size);
    target_.reset();
    if (decoded_->id == 0) return true;
    if (file_.machine() == EM_AARCH64) {
      follow_aarch64(decoded_->detail->arm64);
    } else if (file_.machine() == EM_ARM) {
      follow_arm(decoded_->detail->arm);
    } else {
      follow_x86(decoded_->detail->x86);
    }
    return true;
  }

  Instruction instruction() const {
    const std::string_view name = decoded_->mnemonic, operands = decoded_->op_str;
    return {decoded_->address, address_,
            operands.empty() ? std::string(name) : fmt::format("{:<6} {}", name, operands)};
  }
  // An i386 stub finds its slot from the GOT, which its caller has in ebx.
  std::optional<uint64_t> got() const { return known(X86_REG_EBX); }
  void assume_got(uint64_t address) { values_[X86_REG_EBX] = address; }
  std::optional<uint64_t> target() const { return target_; }
  bool is_call() const { return is_in(CS_GRP_CALL) || is_named({"bl", "blr", "blx"}); }

 private:
  bool is_in(uint8_t group) const {
    const cs_detail& detail = *decoded_->detail;
    return decoded_->id != 0 &&
           std::ranges::count(std::span(detail.groups, detail.groups_count), group) != 0;
  }
  bool is_named(std::initializer_list<std::string_view> names) const {
    return std::ranges::count(names, std::string_view(decoded_->mnemonic)) != 0;
  }
  bool branches() const { return is_call() || is_in(CS_GRP_JUMP); }
  std::optional<uint64_t> known(int reg) const {
    const auto found = values_.find(reg);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }

  void follow_x86(const cs_x86& x86) {
    const bool is_fixed = !file_.is_relocatable();
    for (const cs_x86_op& operand : std::span(x86.operands, x86.op_count)) {
      if (operand.type == X86_OP_MEM && operand.mem.segment == X86_REG_INVALID) {
        if (operand.mem.base == X86_REG_RIP) target_ = address_ + operand.mem.disp;
        if (operand.mem.base == X86_REG_INVALID && is_fixed) target_ = operand.mem.disp;
      } else if (operand.type == X86_OP_IMM && !target_ && (branches() || is_fixed)) {
        target_ = operand.imm;
      }
    }
    if (file_.machine() == EM_386) follow_i386(std::span(x86.operands, x86.op_count));
  }

  // i386 has no PC-relative operands. A call leaves its return address in a register, an add turns
  // that into the address of the GOT, and globals are reached from there.
  void follow_i386(std::span<const cs_x86_op> operands) {
    for (const cs_x86_op& operand : operands) {
      if (operand.type != X86_OP_MEM || operand.mem.index != X86_REG_INVALID) continue;
      if (const auto base = known(operand.mem.base)) {
        target_ = static_cast<uint32_t>(*base + operand.mem.disp);
      }
    }
    const std::optional<uint64_t> pushed = std::exchange(pushed_address_, std::nullopt);
    if (is_call() && target_) return follow_i386_call(*target_);
    if (is_call()) return forget_i386_scratch();

    const bool has_source = operands.size() == 2 && operands[1].type == X86_OP_REG;
    std::optional<uint64_t> value;
    if (decoded_->id == X86_INS_POP) {
      value = pushed;
    } else if (decoded_->id == X86_INS_MOV && has_source && operands[0].type == X86_OP_REG) {
      value = known(operands[0].reg);
    } else if (decoded_->id == X86_INS_ADD && has_source && operands[0].type == X86_OP_IMM) {
      if (const auto base = known(operands[1].reg)) value = *base + operands[0].imm;
    }
    forget_i386_results();
    if (value && operands.back().type == X86_OP_REG) values_[operands.back().reg] = *value;
  }

  // The call is to the next instruction, or to `mov (%esp), REGISTER; ret`.
  void follow_i386_call(uint64_t callee) {
    constexpr uint32_t thunk = 0xc324048b, register_bits = 0x3800;
    const auto code = load<uint32_t>(file_.read(callee, 4));
    if (callee == address_) {
      pushed_address_ = address_;
    } else if ((code & ~register_bits) == thunk) {
      values_[i386_registers[(code & register_bits) >> 11][0]] = address_;
    } else {
      forget_i386_scratch();
    }
  }

  void forget_i386_scratch() {
    for (const int reg : {X86_REG_EAX, X86_REG_ECX, X86_REG_EDX}) values_.erase(reg);
  }

  void forget_i386_results() {
    cs_regs read, written;
    uint8_t read_count = 0, written_count = 0;
    library_.registers_used(handle_, decoded_, read, &read_count, written, &written_count);
    for (const auto& parts : i386_registers) {
      const std::span results(written, written_count);
      if (std::ranges::find_first_of(results, parts) != results.end()) values_.erase(parts[0]);
    }
  }

  // adrp sets a register to a page, and a later add, load or store gives the rest of the address.
  void follow_aarch64(const cs_arm64& arm64) {
    const std::span operands(arm64.operands, arm64.op_count);
    const unsigned id = decoded_->id;
    std::optional<uint64_t> value;
    if (id == ARM64_INS_ADRP) {
      value = operands[1].imm;
    } else if (id == ARM64_INS_ADD && operands.size() == 3 && operands[2].type == ARM64_OP_IMM) {
      if (const auto base = known(operands[1].reg)) {
        target_ = value = *base + (operands[2].imm << operands[2].shift.value);
      }
    } else if (id == ARM64_INS_MOV && operands.size() == 2 && operands[1].type == ARM64_OP_REG) {
      value = known(operands[1].reg);
    } else if (!operands.empty() && operands.back().type == ARM64_OP_IMM &&
               (branches() || id == ARM64_INS_ADR ||
                (id == ARM64_INS_LDR && operands.size() == 2))) {
      target_ = operands.back().imm;
    }
    for (const cs_arm64_op& operand : operands) {
      if (operand.type != ARM64_OP_MEM) continue;
      const auto base = known(operand.mem.base);
      if (base && operand.mem.index == ARM64_REG_INVALID) target_ = *base + operand.mem.disp;
      if (arm64.writeback) values_.erase(operand.mem.base);
    }
    forget_aarch64_results(operands);
    if (value) values_[operands[0].reg] = *value;
  }

  void forget_aarch64_results(std::span<const cs_arm64_op> operands) {
    const std::string_view name = decoded_->mnemonic;
    if (is_call()) {
      std::erase_if(values_, [](const auto& entry) {
        return entry.first >= ARM64_REG_X0 && entry.first <= ARM64_REG_X18;
      });
    }
    if (name.starts_with("st") || name.starts_with("cm") || name == "tst" || branches()) return;
    const size_t written = std::min<size_t>(decoded_->id == ARM64_INS_LDP ? 2 : 1, operands.size());
    for (const cs_arm64_op& operand : operands.first(written)) {
      const int reg = operand.reg;
      const bool is_half = reg >= ARM64_REG_W0 && reg <= ARM64_REG_W28;
      values_.erase(is_half ? reg - ARM64_REG_W0 + ARM64_REG_X0 : reg);
    }
  }

  // A constant is loaded from beside the code, and then the program counter is added to it.
  void follow_arm(const cs_arm& arm) {
    const std::span operands(arm.operands, arm.op_count);
    if (operands.empty()) return;
    const cs_arm_op& last = operands.back();
    const uint64_t pc = decoded_->address + (is_thumb_ ? 4 : 8);
    const auto is_pc = [](const cs_arm_op& op) {
      return op.type == ARM_OP_REG && op.reg == ARM_REG_PC;
    };
    std::optional<uint64_t> value;
    if (branches()) {
      if (last.type == ARM_OP_IMM) target_ = static_cast<uint32_t>(last.imm);
    } else if (decoded_->id == ARM_INS_LDR && last.type == ARM_OP_MEM &&
               last.mem.base == ARM_REG_PC && last.mem.index == ARM_REG_INVALID) {
      value = load<uint32_t>(file_.read((pc & ~uint64_t{3}) + last.mem.disp, 4));
      if (!file_.is_relocatable()) target_ = value;
    } else if (decoded_->id == ARM_INS_ADD && last.type == ARM_OP_REG && operands.size() > 1 &&
               is_pc(operands[1])) {
      if (const auto offset = known(is_pc(last) ? operands[0].reg : last.reg)) {
        target_ = static_cast<uint32_t>(pc + *offset);
      }
    }
    if (operands[0].type == ARM_OP_REG) values_.erase(operands[0].reg);
    if (value) values_[operands[0].reg] = *value;
  }

  const Disassembler::Library& library_;
  const ElfFile& file_;
  bool is_thumb_;
  std::vector<std::byte> code_;
  Bytes rest_;
  uint64_t address_;
  csh handle_ = 0;
  cs_insn* decoded_ = nullptr;
  std::optional<uint64_t> target_;
  std::map<int, uint64_t> values_;          // of the registers that hold part of an address
  std::optional<uint64_t> pushed_address_;  // by the instruction before
};

// A call to another module goes to a stub, which jumps through a slot that the loader fills.
std::string_view function_behind_stub(const Disassembler::Library& library, Module& module,
                                      uint64_t stub, std::optional<uint64_t> got) {
  Decoding code(library, module.file(), false, stub, stub_bytes);
  if (got && module.file().machine() == EM_386) code.assume_got(*got);
  while (code.next()) {
    if (const auto slot = code.target()) return module.import_at(*slot);
  }
  return {};
}

std::string name_of(const Disassembler::Library& library, Module& module, uint64_t target,
                    bool is_called, std::optional<uint64_t> got) {
  if (!module.file().loaded_segment_at(target)) return {};
  if (const auto named = module.describe(target)) {
    return named->type.empty() ? named->path : fmt::format("{} ({})", named->path, named->type);
  }
  if (const auto name = module.import_at(target); !name.empty()) return demangle(name) + "@got";
  const std::string_view name = is_called ? function_behind_stub(library, module, target, got) : "";
  return name.empty() ? "" : demangle(name) + "@plt";
}

}  // namespace

Disassembler::Disassembler() : library_(std::make_unique<Library>()) {}
Disassembler::~Disassembler() = default;

std::vector<Instruction> Disassembler::around(Module& module, uint64_t address,
                                              bool is_thumb) const {
  const auto start = module.instruction_before(address);
  if (!start || address - *start > max_function_bytes) return {};
  uint64_t size = address - *start + 1 + lines_after * max_instruction_bytes;
  if (const Symbol* function = module.symbols().find(address))
    size = std::min(size, function->size);

  struct Decoded {
    Instruction instruction;
    std::optional<uint64_t> target;
    bool is_call;
    std::optional<uint64_t> got;
  };
  std::deque<Decoded> window;
  Decoding code(*library_, module.file(), is_thumb, *start, size);
  for (size_t after = 0; after < lines_after && code.next();) {
    window.push_back({code.instruction(), code.target(), code.is_call(), code.got()});
    if (window.back().instruction.address > address) ++after;
    if (after == 0 && window.size() > lines_before + 1) window.pop_front();
  }
  if (window.empty() || window.back().instruction.end <= address) return {};

  std::vector<Instruction> lines;
  for (auto& [instruction, target, is_call, got] : window) {
    const std::string name = target ? name_of(*library_, module, *target, is_call, got) : "";
    if (!name.empty()) instruction.text = fmt::format("{:<36} # {}", instruction.text, name);
    lines.push_back(std::move(instruction));
  }
  return lines;
}

}  // namespace pfx
