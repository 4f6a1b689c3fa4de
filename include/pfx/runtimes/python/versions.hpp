#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>

#include "pfx/records/python.h"
#include "pfx/symbols/module.hpp"

namespace pfx {

struct PythonVersion {
  // A word of _PyRuntime, by which 3.13 and later publish an offset for debuggers.
  struct Published {
    uint16_t at = 0;
    uint16_t value = 0;
  };

  bool is_free_threaded = false;
  pfx_python_layout layout{};
  std::array<Published, 16> published{};
};

// With their markers, and the newest first.
std::span<const PythonVersion> python_versions();

// The interpreter in a program or library. Addresses are those it was linked at.
struct PythonBuild {
  std::string name;               // such as "Python 3.8"
  std::optional<size_t> version;  // in python_versions(); nothing if it is none of them
  uint64_t runtime = 0;           // _PyRuntime
  uint64_t evaluator = 0;         // _PyEval_EvalFrameDefault
};

// Nothing if the file holds no CPython.
std::optional<PythonBuild> find_python(Module& module);

}  // namespace pfx
