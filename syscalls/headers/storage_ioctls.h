// Arguments of storage ioctls for which the kernel exports no struct.
#include <linux/dm-ioctl.h>
#include <linux/types.h>

struct scsi_command {
  int interface_id, dxfer_direction;
  __u8 cmd_len, mx_sb_len;
  __u16 iovec_count;
  __u32 dxfer_len;
  void *dxferp, *cmdp, *sbp;
  __u32 timeout, flags;
  int pack_id;
  void* usr_ptr;
  __u8 status, masked_status, msg_status, sb_len_wr;
  __u16 host_status, driver_status;
  int resid;
  __u32 duration, info;
};

struct scsi_address {
  int host_no, channel, scsi_id, lun, scsi_type;
  short h_cmd_per_lun, d_queue_depth;
  int unused[2];
};

struct scsi_request_state {
  char req_state, orphan, sg_io_owned, problem;
  int pack_id;
  void* usr_ptr;
  __u32 duration;
  int unused;
};

struct drive_command {
  __u8 command, sector_number, feature, sector_count, data[0];
};

struct mapping_message {
  struct dm_ioctl header;
};
