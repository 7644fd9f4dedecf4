// Memory, a stopwatch and the floors, on one device.
#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "engine/subject.hpp"

namespace samebits::bench {

using Memory = std::shared_ptr<std::byte>;  // aligned to 256 bytes

// Microseconds per call, ascending.
struct Samples : std::array<double, 9> {
  double median() const { return (*this)[size() / 2]; }
};

class Rig {
 public:
  virtual ~Rig() = default;

  virtual Memory allocate(size_t bytes) = 0;
  // In any direction.
  virtual void copy(void* to, const void* from, size_t bytes) = 0;
  virtual Device device() const = 0;
  virtual void* stream() const = 0;

  // How many copies of a call's tensors to rotate over, given the bytes of one.
  virtual int sets_for(int64_t bytes) const = 0;
  virtual Samples time(int64_t bytes, const std::function<void(int set)>& call) = 0;

  // The time of the slowest of the work's three parts, each done alone at a tier's best.
  double floor_us(const properties::Work& work, Backend tier) {
    return std::max({work.read_bytes > 0 || work.copied_bytes == 0 ? read_us(work.read_bytes) : 0,
                     work.copied_bytes > 0 ? copy_us(work.copied_bytes) : 0, multiply_us(work, tier)});
  }

 private:
  // Only Hopper has a peak rate in its arithmetic.
  double multiply_us(const properties::Work& work, Backend tier) {
    if (work.multiply_adds == 0 || (work.hopper && tier != SAMEBITS_CUDA_SM90)) return 0;
    if (!work.hopper && tier == SAMEBITS_CUDA_SM90) tier = SAMEBITS_CUDA;
    return static_cast<double>(work.multiply_adds) / multiply_adds_per_us(tier);
  }

  virtual double read_us(int64_t bytes) = 0;
  virtual double copy_us(int64_t bytes) = 0;
  virtual double multiply_adds_per_us(Backend tier) = 0;
};

std::unique_ptr<Rig> make_cpu_rig(int threads);
std::unique_ptr<Rig> make_gpu_rig(bool apart);

}  // namespace samebits::bench
