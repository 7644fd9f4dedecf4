#include "engine/mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

namespace samebits::properties {
namespace {

class HostMapping final : public Mapping {
 public:
  explicit HostMapping(int64_t bytes) : reserved_(bytes + 2 * kGuardBytes) {
    void* start = mmap(nullptr, reserved_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
      throw std::system_error(errno, std::generic_category(), "cannot reserve addresses");
    begin_ = static_cast<std::byte*>(start) + kGuardBytes;
  }
  ~HostMapping() override { munmap(begin_ - kGuardBytes, reserved_); }

 private:
  size_t reserved_;
};

}  // namespace

int64_t host_page_bytes() { return sysconf(_SC_PAGESIZE); }

std::vector<ByteRange> whole_pages(std::vector<ByteRange> ranges, int64_t page_bytes) {
  for (ByteRange& range : ranges)
    range = {range.begin & -page_bytes, (range.end + page_bytes - 1) & -page_bytes};
  return merged(ranges);
}

std::unique_ptr<Mapping> map_host_memory(int64_t bytes, const std::vector<ByteRange>& used) {
  auto mapping = std::make_unique<HostMapping>(bytes);
  for (const ByteRange& range : whole_pages(used, host_page_bytes())) {
    if (mprotect(mapping->begin() + range.begin, range.size(), PROT_READ | PROT_WRITE) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot map memory");
    prefer_huge_pages(mapping->begin() + range.begin, range.size());
  }
  return mapping;
}

}  // namespace samebits::properties
