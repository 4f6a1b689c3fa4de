#pragma once

#include <string>
#include <vector>

#include "pfx/runtimes/java/dated_cache.hpp"
#include "pfx/runtimes/java/names.hpp"

namespace pfx {

inline constexpr std::string_view java_language_name = "java";

struct JavaMethod {
  struct Line {
    uint32_t start = 0;  // the index of its first bytecode
    uint32_t number = 0;
    std::array<std::optional<uint32_t>, 2> frame_ids;  // by whether it is inlined

    bool operator==(const Line& other) const {
      return start == other.start && number == other.number;
    }
  };

  std::string function;
  std::string file;
  uint64_t code = 0;  // the address of its bytecodes
  uint64_t code_size = 0;
  uint64_t pool_cache = 0;  // its interpreted frames point to this, too
  std::vector<Line> lines;  // the first has no number, and stands for what the others do not cover
  bool is_native = false;
  bool is_hidden = false;  // from stack traces, as the plumbing of lambdas and method handles is
  bool is_permanent = false;

  bool operator==(const JavaMethod&) const = default;
  static bool has_serial() { return false; }
  size_t bytes() const { return function.size() + file.size() + lines.size() * sizeof(Line); }
};

// Reads a JVM's methods, and makes frames of them.
class JavaMethods {
 public:
  JavaMethods(VmFields& fields, FreeingWatch& watch, FrameWriter& frames);

  // As DatedCache::find().
  JavaMethod* find(uint64_t address, std::optional<uint64_t> at_ns) {
    return cache_.find(address, at_ns, [&] { return read(address); });
  }
  uint32_t frame_of(JavaMethod& method, uint32_t bytecode_index, bool is_inlined);
  uint32_t frame_without_line(JavaMethod& method) {
    return id_of(method, method.lines.front(), false);
  }

 private:
  std::optional<JavaMethod> read(uint64_t address) const;
  bool read_lines(JavaMethod& method) const;
  uint32_t id_of(const JavaMethod& method, JavaMethod::Line& line, bool is_inlined);

  JvmMemory& memory_;
  FrameWriter& frames_;
  const JavaNames names_;
  const uint64_t version_;
  const VmField const_method_, access_flags_, method_flags_;
  const VmField pool_, const_flags_, code_size_, name_index_;
  const VmField holder_, pool_cache_, pool_length_, file_index_;
  const uint64_t const_method_bytes_, pool_bytes_, has_lines_flag_, hidden_flag_;
  DatedCache<JavaMethod> cache_;
};

}  // namespace pfx
