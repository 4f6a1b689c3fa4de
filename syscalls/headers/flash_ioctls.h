// An element of ubi_rnvol_req, whose struct has no name there.
#include <mtd/ubi-user.h>

struct renamed_volume {
  __s32 vol_id;
  __s16 name_len, padding;
  char name[UBI_MAX_VOLUME_NAME + 1];
};
