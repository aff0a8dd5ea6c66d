// The arithmetic for macOS and Windows, on made-up structures with the field
// names and widths of the real ones.
#include <array>

#include "check.h"
#include "os/macos/metrics.h"
#include "os/windows/metrics.h"

using namespace autometric::os;

namespace {

constexpr std::int64_t second_ns = 1'000'000'000;
constexpr std::int64_t gib = 1 << 30;
constexpr Timebase apple_silicon{125, 3};

struct Usage {
  std::uint64_t ri_user_time, ri_system_time;
  std::uint64_t ri_child_user_time, ri_child_system_time;
  std::uint64_t ri_phys_footprint, ri_lifetime_max_phys_footprint;
};

struct Pages {
  std::uint32_t internal_page_count, purgeable_count;
  std::uint32_t wire_count, compressor_page_count;
  std::uint64_t swapins, swapouts;
};

struct Volume {
  std::uint64_t f_blocks, f_bfree, f_bavail;
};

struct Job {
  struct {
    std::uint32_t LimitFlags;
  } BasicLimitInformation;
  std::uint64_t ProcessMemoryLimit, JobMemoryLimit;
};

Metric millicores_under(windows::CpuRate rate, Metric by_affinity) {
  Limits limits;
  limits.node_cores = 8;
  limits.millicores = by_affinity;
  windows::add_cpu_rate(rate, limits);
  return limits.millicores;
}

}  // namespace

TEST(metrics_ticks_stay_exact_for_a_century) {
  constexpr std::int64_t seconds = 100LL * 365 * 86'400;
  for (const Timebase base : {apple_silicon, timebase_of(24'000'000)}) {
    CHECK(ticks_to_ns(3, base) == 125);
    CHECK(ticks_to_ns(seconds * 24'000'000 + 6, base) ==
          seconds * second_ns + 250);
  }
  CHECK(ticks_to_ns(seconds * 10'000'000 + 1, timebase_of(10'000'000)) ==
        seconds * second_ns + 100);
}

TEST(metrics_macos_timebase_sees_through_rosetta) {
  const auto second_of = [](std::uint64_t ticks, Timebase reported,
                            bool translated, Metric frequency) {
    return ticks_to_ns(ticks, macos::kernel_timebase(reported, translated,
                                                     frequency)) == second_ns;
  };
  CHECK(second_of(second_ns, {1, 1}, false, second_ns));
  CHECK(second_of(24'000'000, apple_silicon, false, std::nullopt));
  CHECK(second_of(24'000'000, {1, 1}, true, 24'000'000));
  CHECK(second_of(24'000'000, {1, 1}, true, std::nullopt));
  CHECK(second_of(24'000'000, {0, 0}, false, 24'000'000));
  CHECK(second_of(second_ns, {0, 0}, false, 0));
}

TEST(metrics_macos_process) {
  Usage usage{48'000'000, 12'000'000, 240'000'000, 24'000'000, gib, 5 * gib};
  CHECK(macos::own_cpu_ns(usage, apple_silicon) == 2'500'000'000);
  CHECK(macos::reaped_cpu_ns(usage, apple_silicon) == 11 * second_ns);
  CHECK(macos::own_cpu_ns(usage, Timebase{}) == 60'000'000);
  CHECK(macos::peak_footprint_bytes(usage) == 5 * gib);
  usage.ri_phys_footprint = 6 * gib;
  CHECK(macos::peak_footprint_bytes(usage) == 6 * gib);
  const struct {
    std::uint64_t pbi_start_tvsec, pbi_start_tvusec;
  } info{1'798'179'448, 152'031};
  CHECK(macos::start_us(info) == 1'798'179'448'152'031);
}

TEST(metrics_macos_memory_counts_pages_of_either_size) {
  const Pages pages{655'360, 65'536, 131'072, 65'536, 65'536, 131'072};
  NodeReading reading;
  macos::add_memory(pages, 16'384, 32 * gib, reading);
  CHECK(reading.memory_used_bytes == 12 * gib);
  CHECK(reading.memory_available_bytes == 20 * gib);
  CHECK(reading.swap_in_bytes == gib && reading.swap_out_bytes == 2 * gib);
  macos::add_memory(pages, 4096, 32 * gib, reading);
  CHECK(reading.memory_used_bytes == 3 * gib);
}

TEST(metrics_macos_memory_stays_in_bounds) {
  NodeReading reading;
  macos::add_memory(Pages{10, 20, 1, 0, 0, 0}, 4096, gib, reading);
  CHECK(reading.memory_used_bytes == 4096);
  macos::add_memory(Pages{~0U, 0, ~0U, 3, 0, 0}, 4096, gib, reading);
  CHECK(reading.memory_used_bytes == gib);
  CHECK(reading.memory_available_bytes == 0);
  reading = {};
  macos::add_memory(Pages{1, 0, 1, 1, 0, 0}, 4096, std::nullopt, reading);
  CHECK(!reading.memory_used_bytes && !reading.memory_available_bytes);
}

TEST(metrics_macos_cpu_adds_cores_past_32_bits) {
  struct Load {
    unsigned cpu_ticks[4];
  };
  const std::array<Load, 2> cores{
      {{{4'000'000'000, 1'000'000'000, 4'000'000'000, 5}},
       {{100, 20, 4'000'000'000, 0}}}};
  NodeReading reading;
  macos::add_cpu(cores.data(), cores.size(), reading);
  CHECK(reading.busy_us == 50'000'001'250'000);
  CHECK(reading.idle_us == 80'000'000'000'000);
  CHECK(!reading.iowait_us);
}

TEST(metrics_macos_fullness_leaves_out_reserved_blocks) {
  CHECK(macos::fullness_of(Volume{1000, 400, 200}) == 7500);
  CHECK(macos::fullness_of(Volume{1ULL << 60, 0, 0}) == 10'000);
  CHECK(!macos::fullness_of(Volume{0, 0, 0}));
  CHECK(!macos::fullness_of(Volume{10, 20, 20}));
}

TEST(metrics_macos_room_fits_any_record_in_an_empty_socket) {
  CHECK(macos::leaves_room(8192, 4096, Priority::routine));
  CHECK(!macos::leaves_room(4200, 200, Priority::routine));
  CHECK(macos::leaves_room(4200, 200, Priority::essential));
  CHECK(!macos::leaves_room(2100, 200, Priority::essential));
}

TEST(metrics_windows_dates_begin_in_1601) {
  CHECK(windows::units_to_unix_us(116'444'736'000'000'000) == 0);
  CHECK(windows::units_to_unix_us(125'911'584'000'000'010) ==
        946'684'800'000'001);
}

TEST(metrics_windows_parent_is_not_a_later_holder_of_its_id) {
  const windows::Birth child{12, 8, 1000};
  CHECK(windows::is_parent({8, 4, 999}, child));
  CHECK(windows::is_parent({8, 4, 1000}, child));
  CHECK(!windows::is_parent({8, 4, 1001}, child));
  CHECK(!windows::is_parent({16, 4, 999}, child));
  CHECK(!windows::is_parent({0, 0, 0}, {0, 0, 0}));
}

TEST(metrics_windows_cores_follow_affinity_and_caps) {
  CHECK(windows::cores_allowed(0b1011, 0xFF, 8) == 3);
  CHECK(windows::cores_allowed(~0ULL, ~0ULL, 128) == 128);
  CHECK(windows::cores_allowed(0, 0, 128) == 128);
  CHECK(millicores_under({0x5, 2500}, 8000) == 2000);
  CHECK(millicores_under({0x5, 2500}, 1000) == 1000);
  CHECK(millicores_under({0x5, 2500}, std::nullopt) == 2000);
  CHECK(millicores_under({0x11, 5000 << 16 | 100}, 8000) == 4000);
  CHECK(millicores_under({0x3, 5}, 8000) == 8000);
  CHECK(millicores_under({0x4, 2500}, 8000) == 8000);
}

TEST(metrics_windows_job_limits_count_only_when_flagged) {
  Limits limits;
  windows::add_job_memory(Job{{0x2000}, 2 * gib, 6 * gib}, limits);
  CHECK(!limits.virtual_bytes && !limits.group_memory_bytes);
  windows::add_job_memory(Job{{0x200}, 2 * gib, 6 * gib}, limits);
  CHECK(!limits.virtual_bytes && limits.group_memory_bytes == 6 * gib);
  windows::add_job_memory(Job{{0x100}, 2 * gib, 6 * gib}, limits);
  CHECK(limits.virtual_bytes == 2 * gib);
}

TEST(metrics_windows_pipe_keeps_room_but_serves_a_waiting_reader) {
  using windows::worth_writing;
  CHECK(worth_writing(4096, 4096, 4096, Priority::routine));
  CHECK(worth_writing(4096, 1224, 200, Priority::routine));
  CHECK(!worth_writing(4096, 1200, 200, Priority::routine));
  CHECK(worth_writing(4096, 1200, 200, Priority::essential));
  CHECK(!worth_writing(4096, 1200, 3000, Priority::essential));
  CHECK(worth_writing(65'536, 32'768, 4096, Priority::routine));
  CHECK(worth_writing(4096, 0, 200, Priority::routine));
}

TEST(metrics_windows_long_paths_get_their_prefix) {
  const std::wstring name(300, L'a');
  CHECK(windows::unlimited_path(L"C:\\a") == L"C:\\a");
  CHECK(windows::unlimited_path(L"C:\\" + name) == L"\\\\?\\C:\\" + name);
  CHECK(windows::unlimited_path(L"\\\\host\\" + name) ==
        L"\\\\?\\UNC\\host\\" + name);
  CHECK(windows::unlimited_path(L"\\\\?\\C:\\" + name) ==
        L"\\\\?\\C:\\" + name);
}
