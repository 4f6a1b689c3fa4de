#include "pfx/runtimes/java/methods.hpp"

#include <algorithm>

namespace pfx {
namespace {

constexpr uint64_t native_access_flag = 0x100;
constexpr uint8_t long_line_entry = 0xff;

// Nothing in a JVM tells a library from the program, so they are known by their packages.
constexpr std::string_view library_packages[] = {"akka.",
                                                 "ch.qos.logback.",
                                                 "clojure.",
                                                 "com.amazonaws.",
                                                 "com.fasterxml.",
                                                 "com.google.common.",
                                                 "com.google.gson.",
                                                 "com.google.inject.",
                                                 "com.google.protobuf.",
                                                 "com.mongodb.",
                                                 "com.mysql.",
                                                 "com.rabbitmq.",
                                                 "com.sun.jersey.",
                                                 "com.sun.jna.",
                                                 "com.zaxxer.",
                                                 "groovy.",
                                                 "io.grpc.",
                                                 "io.lettuce.",
                                                 "io.micrometer.",
                                                 "io.micronaut.",
                                                 "io.netty.",
                                                 "io.opentelemetry.",
                                                 "io.quarkus.",
                                                 "io.reactivex.",
                                                 "io.undertow.",
                                                 "io.vertx.",
                                                 "jakarta.",
                                                 "javax.servlet.",
                                                 "kotlin.",
                                                 "kotlinx.",
                                                 "okhttp3.",
                                                 "okio.",
                                                 "oracle.jdbc.",
                                                 "oracle.net.",
                                                 "org.apache.",
                                                 "org.codehaus.",
                                                 "org.eclipse.jetty.",
                                                 "org.glassfish.",
                                                 "org.h2.",
                                                 "org.hibernate.",
                                                 "org.jboss.",
                                                 "org.junit.",
                                                 "org.mariadb.",
                                                 "org.postgresql.",
                                                 "org.slf4j.",
                                                 "org.springframework.",
                                                 "org.sqlite.",
                                                 "org.xnio.",
                                                 "reactor.",
                                                 "redis.clients.",
                                                 "scala.",
                                                 "software.amazon."};
constexpr std::string_view jdk_packages[] = {"com.sun.", "java.", "javax.", "jdk.", "sun."};

uint16_t origin_flags(std::string_view function) {
  const auto holds = [function](std::string_view package) { return function.starts_with(package); };
  if (std::ranges::any_of(library_packages, holds)) return PFX_FRAME_PACKAGE;
  return std::ranges::any_of(jdk_packages, holds) ? PFX_FRAME_RUNTIME : 0;
}

// From 21 the flag is in the ConstMethod and is not published. It is the second after one that is.
uint64_t hidden_flag_of(VmFields& fields) {
  const auto neighbour =
      fields.structs().constant("ConstMethodFlags::_misc_has_default_annotations");
  return neighbour ? *neighbour << 2 : fields.constant({"Method::_hidden"});
}

}  // namespace

JavaMethods::JavaMethods(VmFields& fields, FreeingWatch& watch, FrameWriter& frames)
    : memory_(fields.memory()),
      frames_(frames),
      names_(memory_, fields.structs()),
      version_(fields.version()),
      const_method_(fields.required({"Method::_constMethod"})),
      access_flags_(fields.required({"Method::_access_flags"})),
      method_flags_(fields.structs().constant("Method::_hidden")
                        ? fields.required({"Method::_flags"})
                        : VmField{}),
      pool_(fields.required({"ConstMethod::_constants"})),
      const_flags_(fields.required({"ConstMethod::_flags._flags", "ConstMethod::_flags"})),
      code_size_(fields.required({"ConstMethod::_code_size"})),
      name_index_(fields.required({"ConstMethod::_name_index"})),
      holder_(fields.required({"ConstantPool::_pool_holder"})),
      pool_cache_(fields.required({"ConstantPool::_cache"})),
      pool_length_(fields.required({"ConstantPool::_length"})),
      file_index_(fields.required({"ConstantPool::_source_file_name_index"})),
      const_method_bytes_(fields.size_of("ConstMethod")),
      pool_bytes_(fields.size_of("ConstantPool")),
      has_lines_flag_(fields.constant(
          {"ConstMethodFlags::_misc_has_linenumber_table", "ConstMethod::_has_linenumber_table"})),
      hidden_flag_(hidden_flag_of(fields)),
      cache_(memory_, watch, FreeingWatch::classes) {}

std::optional<JavaMethod> JavaMethods::read(uint64_t address) const {
  const uint64_t body = const_method_.of(address), pool = pool_.of(body);
  const auto symbol = [&](uint64_t index) -> std::optional<std::string> {
    if (index == 0 || index >= pool_length_.of(pool)) return std::nullopt;
    return names_.symbol(memory_.pointer(pool + pool_bytes_ + index * 8));
  };
  const auto name = symbol(name_index_.of(body));
  const auto holder = name ? names_.class_name(holder_.of(pool)) : std::nullopt;
  if (!name || !holder) return std::nullopt;

  const uint64_t flags = const_flags_.of(body);
  JavaMethod method{
      .function = *holder + '.' + *name,
      .file = symbol(file_index_.of(pool)).value_or(""),
      .code = body + const_method_bytes_,
      .code_size = code_size_.of(body) & UINT16_MAX,
      .pool_cache = pool_cache_.of(pool),
      .lines = {JavaMethod::Line{}},
      .is_native = (access_flags_.of(address) & native_access_flag) != 0,
      .is_hidden = ((method_flags_ ? method_flags_.of(address) : flags) & hidden_flag_) != 0,
      .is_permanent = memory_.is_archived(address)};
  method.is_hidden |= method.function == "jdk.internal.vm.Continuation.enterSpecial";
  if (flags & has_lines_flag_ && !read_lines(method)) return std::nullopt;
  return method;
}

// The table follows the bytecodes. Each entry is the change of the index and of the line.
bool JavaMethods::read_lines(JavaMethod& method) const {
  PackedNumbers table(memory_, method.code + method.code_size, version_);
  JavaMethod::Line line;
  for (uint8_t head = 0; (head = table.next_byte()) != 0;) {
    line.start += head == long_line_entry ? table.next_signed() : head >> 3U;
    line.number += head == long_line_entry ? table.next_signed() : head & 7U;
    if (line.start >= method.code_size || method.lines.size() > 2 * method.code_size) return false;
    method.lines.push_back(line);
  }
  return true;
}

// Entries are in no order. Of several with one start, the JVM takes the first for that very
// bytecode, and the last for those after it.
uint32_t JavaMethods::frame_of(JavaMethod& method, uint32_t bytecode_index, bool is_inlined) {
  JavaMethod::Line* best = method.lines.data();
  for (JavaMethod::Line& line : std::span(method.lines).subspan(1)) {
    if (line.start > bytecode_index || line.start < best->start) continue;
    best = &line;
    if (line.start == bytecode_index) break;
  }
  return id_of(method, *best, is_inlined);
}

uint32_t JavaMethods::id_of(const JavaMethod& method, JavaMethod::Line& line, bool is_inlined) {
  std::optional<uint32_t>& id = line.frame_ids[is_inlined ? 1 : 0];
  if (!id) {
    const uint16_t flags = origin_flags(method.function) | (is_inlined ? PFX_FRAME_INLINED : 0);
    id =
        frames_.in_language({java_language_name, method.function, method.file, line.number, flags});
  }
  return *id;
}

}  // namespace pfx
