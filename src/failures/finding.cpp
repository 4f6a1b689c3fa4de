#include "pfx/failures/finding.hpp"

#include <fmt/core.h>

#include <cerrno>

#include "pfx/records/stream.hpp"

namespace pfx {

LateFinding LateFinding::of(Bytes record) {
  const auto head = load<pfx_finding>(record);
  Bytes rest = bytes_after(record, sizeof head);
  const auto take = [&](uint32_t size) {
    std::string taken(as_text(rest).substr(0, size));
    rest = bytes_after(rest, size);
    return taken;
  };
  return {head.kind,
          head.pid,
          take(head.subject_bytes),
          take(head.needer_bytes),
          take(head.text_bytes),
          head.is_cut != 0};
}

void LateFinding::append_to(std::vector<std::byte>& stream, const pfx_header& header) const {
  const auto size = [](const std::string& part) { return static_cast<uint32_t>(part.size()); };
  const std::string tail = subject + needer + text;
  append_record(stream, PFX_RECORD_FINDING,
                pfx_finding{header, kind, pid, size(subject), size(needer), size(text), is_cut},
                std::as_bytes(std::span(tail)));
}

int LateFinding::error() const {
  if (kind == PFX_FINDING_INTERPRETER || kind == PFX_FINDING_LOADER) return ENOENT;
  return kind == PFX_FINDING_PORT_HOLDER || kind == PFX_FINDING_PORT_LINGERS ? EADDRINUSE : 0;
}

std::string LateFinding::cause() const {
  if (kind == PFX_FINDING_PORT_HOLDER) return fmt::format("{} ({}) holds the port", pid, text);
  if (kind == PFX_FINDING_PORT_LINGERS) return "closed connections hold the port, in TIME_WAIT";
  if (error() == 0) return "";
  const std::string_view what = kind == PFX_FINDING_LOADER ? "loader" : "interpreter";
  const std::string_view hint = text.ends_with('\r') ? "; the #! line has a DOS ending" : "";
  if (needer.empty()) return fmt::format("its {} {} does not exist{}", what, text, hint);
  return fmt::format("its interpreter {} needs the {} {}, which does not exist{}", needer, what,
                     text, hint);
}

}  // namespace pfx
