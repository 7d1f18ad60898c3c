#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace bann {

/// Inputs and targets as a model sees them, laid out for vector code: column after column,
/// `stride()` apart, 64-byte aligned and padded with zeros to a multiple of 32 values. The targets
/// follow the inputs. Copies share their values: fill the rows, then hand them out.
class Rows {
 public:
  Rows() : Rows(0, 0) {}
  Rows(std::size_t count, std::size_t inputs, std::size_t targets = 1, bool censored = false);

  std::size_t size() const { return size_; }
  std::size_t inputs() const { return inputs_; }
  std::size_t targets() const { return targets_; }
  std::size_t stride() const { return stride_; }

  std::span<const double> input(std::size_t k) const { return {values_ + (k * stride_), size_}; }
  std::span<const double> target(std::size_t k = 0) const { return input(inputs_ + k); }
  /// If censored(): −1 where the truth is at most target(k), 1 where it is at least that, else 0.
  std::span<const double> censoring(std::size_t k = 0) const { return target(targets_ + k); }
  bool censored() const { return censored_; }
  /// 1 where a row is one time step after the row before it.
  std::span<const std::uint8_t> follows() const { return {follows_, size_}; }
  const double* data() const { return values_; }
  /// The same layout in single precision, made on first use.
  const float* single() const;

  std::span<double> edit_input(std::size_t k);
  std::span<double> edit_target(std::size_t k = 0) { return edit_input(inputs_ + k); }
  std::span<double> edit_censoring(std::size_t k = 0) { return edit_target(targets_ + k); }
  std::span<std::uint8_t> edit_follows();

  /// For a model that carries a state: these rows, with the steps between them that have inputs
  /// but no target, which it must run through though nothing scores them. Null if there are none.
  struct Unbroken;
  const Unbroken* unbroken() const;
  void set_unbroken(Unbroken series);

  /// Copies of some rows, with values of their own.
  Rows select(std::span<const std::size_t> indices) const;
  Rows slice(std::size_t first, std::size_t count) const;

 private:
  struct Storage;
  std::shared_ptr<Storage> storage_;
  double* values_ = nullptr;
  std::uint8_t* follows_ = nullptr;
  std::size_t size_ = 0;
  std::size_t inputs_ = 0;
  std::size_t targets_ = 0;
  std::size_t stride_ = 0;
  bool censored_ = false;
};

struct Rows::Unbroken {
  Rows rows;
  std::vector<std::size_t> places;  ///< in `rows`, of each row that is scored
};

}  // namespace bann
