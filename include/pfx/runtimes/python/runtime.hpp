#pragma once

#include "pfx/runtimes/python/placement.hpp"
#include "pfx/runtimes/python/sent_codes.hpp"
#include "pfx/runtimes/python/versions.hpp"
#include "pfx/runtimes/runtime_table.hpp"

namespace pfx {

// What all of a trace's Python processes share.
struct PythonTools {
  LanguageTools language;
  pfx_python_tables& tables;
  SentCodes codes{tables};
  RuntimeTable processes{language};
};

// Names the frames that BPF has walked in one process. For a call that was in progress before the
// trace, it walks them itself.
class PythonRuntime final : public Runtime {
 public:
  // `build` must have a version.
  PythonRuntime(const RuntimeHost& host, const PythonBuild& build, PythonTools& tools);

  void add_frames(const StackSample& sample, std::vector<RawFrame>& frames) override;

 private:
  void take_sent_steps(Captured items);
  bool take_sleepers_steps(const StackSample& sample, const pfx_sleeper& sleeper);
  void name_steps(bool are_addresses);
  std::optional<uint32_t> name_sent(const pfx_python_step& step);
  std::optional<uint32_t> name(const std::optional<CodeObject>& code, uint64_t offset);
  std::optional<CodeObject> read_code(ProcessMemory& memory, uint64_t address) const;
  uint32_t unknown_frame();

  RuntimeHost host_;
  PythonTools& tools_;
  const pfx_python_layout& layout_;
  uint64_t process_;  // as pfx_python_value() gives it
  uint64_t next_telling_ns_ = 0;
  FramePlacer placer_;

  // Kept between calls for their capacity.
  std::vector<pfx_python_step> steps_;
  std::vector<PythonFrame> named_;
};

}  // namespace pfx
