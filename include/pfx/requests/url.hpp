#pragma once

#include "pfx/requests/request.hpp"

namespace pfx {

// "GET /item/3?page=2&token=?", of the kind "GET /item/*". `is_cut` says that the target goes on.
Wording http_wording(std::string_view method, std::string_view target, bool is_cut);

}  // namespace pfx
