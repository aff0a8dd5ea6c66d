// The four sources of a system record. Each fills its own keys, in the units of
// the log; vignettes/metrics.Rmd defines them.
#ifndef AUTOMETRIC_RECORDER_NODE_NODE_SOURCES_H
#define AUTOMETRIC_RECORDER_NODE_NODE_SOURCES_H

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "recorder/run/async_reader.h"
#include "recorder/run/options.h"

namespace autometric {

// The keyed numbers of one reading.
class Fields {
 public:
  struct Field {
    std::string_view key;
    std::int64_t value = 0;
  };

  void clear() { size_ = 0; }

  // `key` is a literal. A missing value is left out.
  void add(std::string_view key, os::Metric value) {
    if (value && size_ < fields_.size()) fields_[size_++] = {key, *value};
  }

  bool empty() const { return size_ == 0; }
  const Field* begin() const { return fields_.data(); }
  const Field* end() const { return fields_.data() + size_; }

 private:
  std::array<Field, 32> fields_;
  std::size_t size_ = 0;
};

class Source : public AsyncReader::Task {
 public:
  // Before each run(): the ids of the job's processes.
  virtual void prepare(const os::Pid* /*job*/, std::size_t /*job_size*/) {}

  // After run().
  const Fields& fields() const { return fields_; }
  virtual std::string inventory() const { return {}; }

 protected:
  Fields fields_;
};

// These two throw for an interface or a user that does not exist.
std::unique_ptr<Source> make_node_source(const Options& options);
std::unique_ptr<Source> make_user_source(const Options& options);

std::unique_ptr<Source> make_space_source(const Options& options);

// Nothing where NVIDIA's driver is not installed.
std::unique_ptr<Source> make_gpu_source();

}  // namespace autometric

#endif
