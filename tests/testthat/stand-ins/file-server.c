// A file server that can be made slow, as a FUSE file system over a folder:
//
//   file-server FOLDER MOUNT_POINT
//
// FOLDER/.delay holds the milliseconds that each request takes. While it holds
// a negative number, no request is answered.
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int folder;

static void delay(void) {
  for (;;) {
    int ms = 0;
    FILE* const file = fdopen(openat(folder, ".delay", O_RDONLY), "r");
    if (file != NULL) {
      if (fscanf(file, "%d", &ms) != 1) ms = 0;
      fclose(file);
    }
    usleep(ms < 0 ? 10000 : 1000 * ms);
    if (ms >= 0) return;
  }
}

static int result(long value) { return value < 0 ? -errno : (int)value; }

static int on_getattr(const char* path, struct stat* status,
                      struct fuse_file_info* file) {
  (void)file;
  delay();
  return result(fstatat(folder, path[1] ? path + 1 : ".", status, 0));
}

static int on_create(const char* path, mode_t mode,
                     struct fuse_file_info* file) {
  delay();
  const int opened = openat(folder, path + 1, file->flags, mode);
  file->fh = opened;
  return opened < 0 ? -errno : 0;
}

static int on_open(const char* path, struct fuse_file_info* file) {
  return on_create(path, 0, file);
}

static int on_write(const char* path, const char* bytes, size_t size,
                    off_t offset, struct fuse_file_info* file) {
  (void)path;
  delay();
  return result(pwrite((int)file->fh, bytes, size, offset));
}

// The kernel asks for this at every close(), in any process.
static int on_flush(const char* path, struct fuse_file_info* file) {
  (void)path;
  (void)file;
  delay();
  return 0;
}

static int on_release(const char* path, struct fuse_file_info* file) {
  (void)path;
  return result(close((int)file->fh));
}

static int on_rename(const char* from, const char* to, unsigned flags) {
  (void)flags;
  return result(renameat(folder, from + 1, folder, to + 1));
}

int main(int count, char** values) {
  static const struct fuse_operations operations = {
      .getattr = on_getattr,
      .create = on_create,
      .open = on_open,
      .write = on_write,
      .flush = on_flush,
      .rename = on_rename,
      .release = on_release,
  };
  if (count != 3) return 2;
  folder = open(values[1], O_RDONLY | O_DIRECTORY);
  char* arguments[] = {values[0], "-f", "-oauto_unmount", values[2], NULL};
  return fuse_main(4, arguments, &operations, NULL);
}
