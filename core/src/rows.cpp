#include "bann/rows.hpp"

#include <algorithm>
#include <boost/align/aligned_allocator.hpp>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

namespace bann {
namespace {

template <class T>
using Aligned = std::vector<T, boost::alignment::aligned_allocator<T, 64>>;

std::size_t stride_for(std::size_t count) {
  const std::size_t stride = std::max<std::size_t>((count + 31) / 32, 1) * 32;
  // Columns a multiple of 4 kB apart would fight over the same cache sets.
  return stride % 512 == 0 ? stride + 32 : stride;
}

}  // namespace

struct Rows::Storage {
  Aligned<double> values;
  std::vector<std::uint8_t> follows;
  std::mutex mutex;
  Aligned<float> single;
  std::optional<Unbroken> unbroken;
};

Rows::Rows(std::size_t count, std::size_t inputs, std::size_t targets, bool censored)
    : storage_(std::make_shared<Storage>()),
      size_(count),
      inputs_(inputs),
      targets_(targets),
      stride_(stride_for(count)),
      censored_(censored) {
  storage_->values.resize((inputs + (censored ? 2 * targets : targets)) * stride_);
  storage_->follows.resize(count);
  values_ = storage_->values.data();
  follows_ = storage_->follows.data();
}

const float* Rows::single() const {
  const std::scoped_lock lock(storage_->mutex);
  if (storage_->single.empty()) {
    storage_->single.assign(storage_->values.begin(), storage_->values.end());
  }
  return storage_->single.data();
}

std::span<double> Rows::edit_input(std::size_t k) {
  storage_->single.clear();
  if (k < inputs_) storage_->unbroken.reset();  // It would keep the old inputs.
  return {values_ + (k * stride_), size_};
}

std::span<std::uint8_t> Rows::edit_follows() { return {follows_, size_}; }

const Rows::Unbroken* Rows::unbroken() const {
  return storage_->unbroken ? &*storage_->unbroken : nullptr;
}

void Rows::set_unbroken(Unbroken series) { storage_->unbroken = std::move(series); }

Rows Rows::select(std::span<const std::size_t> indices) const {
  Rows result(indices.size(), inputs_, targets_, censored_);
  for (std::size_t k = 0; k < storage_->values.size() / stride_; ++k) {
    std::ranges::transform(indices, result.edit_input(k).begin(),
                           [column = input(k)](std::size_t i) { return column[i]; });
  }
  for (std::size_t i = 1; i < indices.size(); ++i) {
    result.follows_[i] = indices[i] == indices[i - 1] + 1 ? follows_[indices[i]] : 0;
  }
  if (const Unbroken* whole = unbroken()) {
    Unbroken part{whole->rows, {}};
    for (const std::size_t i : indices) part.places.push_back(whole->places[i]);
    result.set_unbroken(std::move(part));
  }
  return result;
}

Rows Rows::slice(std::size_t first, std::size_t count) const {
  std::vector<std::size_t> indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return select(indices);
}

}  // namespace bann
