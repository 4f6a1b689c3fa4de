#include "pfx/top/screen.hpp"

#define NCURSES_NOMACROS
#include <curses.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "pfx/base/error.hpp"

namespace pfx {
namespace {

constexpr std::string_view without_top = "use --summary-by thread --interval 1s";

constexpr std::pair<int, TopKey> key_meanings[] = {
    {'q', TopKey::quit},          {'p', TopKey::pause},          {' ', TopKey::pause},
    {'g', TopKey::next_grouping}, {'\t', TopKey::next_grouping}, {'s', TopKey::next_order},
    {'r', TopKey::reverse_order}, {'j', TopKey::line_down},      {KEY_DOWN, TopKey::line_down},
    {'k', TopKey::line_up},       {KEY_UP, TopKey::line_up},     {KEY_NPAGE, TopKey::page_down},
    {KEY_PPAGE, TopKey::page_up},
};

int attributes_of(LineStyle style) {
  if (style == LineStyle::title) return A_BOLD;
  return style == LineStyle::heading ? A_REVERSE : A_NORMAL;
}

}  // namespace

TopScreen::TopScreen() : terminal_(std::fopen("/dev/tty", "r+e"), std::fclose) {
  if (!terminal_) throw system_error("--top needs a terminal", errno, without_top);

  // ncurses's own handler would interrupt the other threads' calls; resize() asks instead.
  struct sigaction on_resize {};
  sigaction(SIGWINCH, nullptr, &on_resize);
  screen_ = newterm(nullptr, terminal_.get(), terminal_.get());
  sigaction(SIGWINCH, &on_resize, nullptr);
  if (!screen_ || !tigetstr("cup")) {
    close();
    const char* type = std::getenv("TERM");
    throw Error("--top cannot draw on a terminal of type '" + printable(type ? type : "") +
                "'; set TERM to xterm, or " + std::string(without_top));
  }
  cbreak();
  noecho();
  nodelay(stdscr, true);
  keypad(stdscr, true);
  set_escdelay(20);
  curs_set(0);
  size_ = {static_cast<size_t>(COLS), static_cast<size_t>(LINES)};
  // Until the first draw, the terminal is free for start-up errors.
  endwin();
}

void TopScreen::close() {
  if (!screen_) return;
  if (!isendwin()) endwin();
  delscreen(std::exchange(screen_, nullptr));
}

bool TopScreen::resize() {
  winsize window{};
  if (ioctl(fileno(terminal_.get()), TIOCGWINSZ, &window) != 0) return false;
  const ScreenSize size{window.ws_col, window.ws_row};
  if (size == size_ || size.width == 0 || size.height == 0) return false;
  size_ = size;
  resizeterm(window.ws_row, window.ws_col);
  return true;
}

std::optional<TopKey> TopScreen::read_key() {
  for (int code = getch(); code != ERR; code = getch()) {
    if (code >= 'A' && code <= 'Z') code += 'a' - 'A';
    for (const auto& [known, key] : key_meanings) {
      if (known == code) return key;
    }
  }
  return std::nullopt;
}

void TopScreen::draw(std::span<const ScreenLine> lines) {
  erase();
  int row = 0;
  for (const ScreenLine& line : lines) {
    std::string text = line.text;
    if (line.style == LineStyle::heading) text.resize(size_.width, ' ');
    attrset(attributes_of(line.style));
    mvaddstr(row++, 0, text.c_str());
  }
  // A launched command may have written over what ncurses believes is there.
  redrawwin(stdscr);
  refresh();
}

}  // namespace pfx
