#pragma once

#include <span>
#include <vector>

#include "pfx/capture/probes.hpp"
#include "pfx/formats/config.hpp"
#include "pfx/process/enricher.hpp"
#include "pfx/process/file_access.hpp"
#include "pfx/process/name_finder.hpp"
#include "pfx/process/tracker.hpp"

namespace pfx {

// Something that a recording may or may not hold. A replay that needs it is refused if it does not.
struct Recordable {
  std::string_view key;     // of the recording's property
  std::string_view option;  // that records it
  std::string_view what;    // "the recording lacks ..."
  // 0 if these options do not need it. `copies` is all that they have copied of any call.
  uint64_t (*amount)(const ReportConfig& config, const CaptureOptions& copies);
};

// What a source's stages in user space are made from. All of it outlives them.
struct StageTools {
  const ReportConfig& config;
  const CaptureNeeds& needs;
  FileAccess& files;
  Tracker& tracker;
  NameFinder::ContainerNamer name_container;
  Probes& probes;
  std::function<std::vector<uint32_t>()> running_targets;
};

// One origin of records, with all that it needs. Each has a file in this folder.
struct Source {
  KernelSource kernel;
  // What its options ask for, which includes the source itself. Reports may ask for it too.
  CaptureNeeds (*needs)(const ReportConfig&) = nullptr;
  std::vector<std::string_view> capabilities;
  // A replay passes over these unless it needs the source.
  std::vector<pfx_record_type> record_types;
  std::vector<Recordable> recordables;
  // The kernel cannot then apply --syscall-limit or keep the summary.
  bool counts_in_user_space = false;
  void (*add_stages)(Enricher&, const StageTools&) = nullptr;
};

std::span<const Source> all_sources();

}  // namespace pfx
