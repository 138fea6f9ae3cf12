"""Access to local disks and remote stores."""
