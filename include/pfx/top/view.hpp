#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "pfx/top/sample.hpp"

namespace pfx {

enum class TopKey : uint8_t {
  quit,
  pause,
  next_grouping,
  next_order,
  reverse_order,
  line_down,
  line_up,
  page_down,
  page_up,
};

enum class LineStyle : uint8_t { plain, title, heading };

struct ScreenLine {
  std::string text;
  LineStyle style = LineStyle::plain;
};

struct ScreenSize {
  size_t width = 0;
  size_t height = 0;

  bool operator==(const ScreenSize&) const = default;
};

// What --top shows, as lines of text, and what its keys change. Knows no terminal.
class TopView {
 public:
  TopView(SummaryBy by, SummaryColumn order)
      : by_(by), order_(order), has_files_(SummaryKeys(by).counts_bytes()) {}

  // Has no effect while paused.
  void show(TopSample sample);
  void press(TopKey key);
  // Never more than fits.
  std::vector<ScreenLine> lines(ScreenSize size);

 private:
  std::vector<const TopRow*> sorted_rows(SummaryBy by);
  void add_pane(std::vector<ScreenLine>& lines, SummaryBy by, size_t first_row, ScreenSize room);
  std::string title() const;
  std::string status() const;

  TopSample sample_;
  SummaryBy by_;
  SummaryColumn order_;
  bool has_files_;  // and peers, which are counted only if the view starts with one of them
  bool reversed_ = false;
  bool paused_ = false;
  size_t first_row_ = 0;
  size_t page_rows_ = 1;
};

}  // namespace pfx
