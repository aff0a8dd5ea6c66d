#ifndef AUTOMETRIC_RECORDER_RUN_TOKEN_BUCKET_H
#define AUTOMETRIC_RECORDER_RUN_TOKEN_BUCKET_H

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace autometric {

inline constexpr std::int64_t millisecond_ns = 1'000'000;
inline constexpr std::int64_t second_ns = 1'000'000'000;
inline constexpr std::int64_t never_ns =
    std::numeric_limits<std::int64_t>::max();

// An allowance of records or of CPU time that refills at a steady rate. It
// starts full, and may be overdrawn by work whose cost is known only
// afterwards.
class TokenBucket {
 public:
  TokenBucket(double per_second, double most)
      : per_second_(per_second), most_(most), balance_(most) {}

  bool allows(std::int64_t now_ns, double cost) {
    if (std::isinf(per_second_)) return true;
    if (now_ns > refilled_ns_) {
      const double seconds = static_cast<double>(now_ns - refilled_ns_) / 1e9;
      balance_ = std::min(most_, balance_ + seconds * per_second_);
      refilled_ns_ = now_ns;
    }
    return balance_ >= cost;
  }

  void spend(double cost) { balance_ -= cost; }

  // How long an overdrawn balance takes to refill to zero.
  std::int64_t ns_until_solvent() const {
    return std::llround(std::max(0.0, -balance_) / per_second_ * 1e9);
  }

  bool take_one(std::int64_t now_ns) {
    if (!allows(now_ns, 1)) return false;
    spend(1);
    return true;
  }

 private:
  double per_second_;
  double most_;
  double balance_;
  std::int64_t refilled_ns_ = 0;
};

}  // namespace autometric

#endif
