// fmt's header-only form, compiled once for the static build rather than in every source file.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

template void fmt::detail::vformat_to(fmt::detail::buffer<char>&, fmt::string_view,
                                      fmt::format_args, fmt::detail::locale_ref);
