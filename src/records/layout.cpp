// In a recording, more bytes follow each of these structs, so a change of size would misread it.
#include "pfx/records/code.h"
#include "pfx/records/descriptor.h"
#include "pfx/records/fibers.h"
#include "pfx/records/wire.h"

namespace pfx {

static_assert(sizeof(pfx_header) == 32);
static_assert(sizeof(pfx_call) == 112);
static_assert(sizeof(pfx_item) == 16);
static_assert(sizeof(pfx_signal) == 88);
static_assert(sizeof(pfx_name) == 40);
static_assert(sizeof(pfx_descriptor) == 32);
static_assert(sizeof(pfx_endpoints) == 160);
static_assert(sizeof(pfx_frame) == 48);
static_assert(sizeof(pfx_frame_level) == 8);
static_assert(sizeof(pfx_listing) == 40);
static_assert(sizeof(pfx_listing_line) == 16);
static_assert(sizeof(pfx_fibers) == 56);
static_assert(sizeof(pfx_fiber) == 16);

}  // namespace pfx
