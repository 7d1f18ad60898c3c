// Sums over rows that lie along the lanes of a vector.
// Included once per instruction set: see Highway's foreach_target.h.
#if defined(BANN_LIKELIHOOD_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef BANN_LIKELIHOOD_SUMS_INL
#undef BANN_LIKELIHOOD_SUMS_INL
#else
#define BANN_LIKELIHOOD_SUMS_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace bann::sums::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Tag>
HWY_INLINE auto total(Tag tag, hn::Vec<Tag> vector) {
  return hn::GetLane(hn::SumOfLanes(tag, vector));
}

/// The sum of the logs of positive, finite numbers, for the price of one log. Their product is kept
/// between 1 and 2, and its powers of two are counted apart. NaN is not noticed.
template <class Tag>
class LogSum {
 public:
  HWY_INLINE LogSum() : product_(hn::Set(Tag(), 1)), twos_(hn::Zero(Bits())) {}

  HWY_INLINE void add(hn::Vec<Tag> values) {
    const auto bits = hn::BitCast(Bits(), product_ * values);
    const auto one = hn::BitCast(Bits(), hn::Set(Tag(), 1));
    const auto mantissa = hn::Set(Bits(), (hn::TFromD<Bits>{1} << mantissa_bits) - 1);
    twos_ = twos_ + hn::ShiftRight<mantissa_bits>(bits) - hn::ShiftRight<mantissa_bits>(one);
    product_ = hn::BitCast(Tag(), hn::Or(hn::And(bits, mantissa), one));
  }

  HWY_INLINE double value() const {
    std::array<hn::TFromD<Tag>, hn::MaxLanes(Tag())> lanes{};
    hn::StoreU(product_, Tag(), lanes.data());
    double product = 1;
    for (const double lane : lanes) product *= lane;
    // Unsigned sums wrap around, so they serve for negative counts too.
    const auto twos = static_cast<hwy::MakeSigned<hn::TFromD<Tag>>>(total(Bits(), twos_));
    return std::log(product) + (std::numbers::ln2 * static_cast<double>(twos));
  }

 private:
  using Bits = hn::RebindToUnsigned<Tag>;
  static constexpr int mantissa_bits = std::numeric_limits<hn::TFromD<Tag>>::digits - 1;

  hn::Vec<Tag> product_;
  hn::Vec<Bits> twos_;
};

}  // namespace bann::sums::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
