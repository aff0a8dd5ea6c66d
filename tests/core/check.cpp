#define DOCTEST_CONFIG_IMPLEMENT
#include "check.h"

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <random>
#include <thread>

namespace check {
namespace {

namespace fs = std::filesystem;

std::map<std::string, int (*)()>& helpers() {
  static std::map<std::string, int (*)()> all;
  return all;
}

std::string& program() {
  static std::string path;
  return path;
}

}  // namespace

bool add_helper(const char* name, int (*body)()) noexcept {
  return helpers().emplace(name, body).second;
}

const std::string& program_path() { return program(); }

bool eventually(const std::function<bool()>& condition) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

Scratch::Scratch() {
  const std::string name = "core-" + std::to_string(std::random_device()());
  root_ = (fs::temp_directory_path() / name).u8string();
  fs::create_directory(fs::u8path(root_));
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(fs::u8path(root_), ignored);
}

std::string Scratch::path(const std::string& name) const {
  return root_ + "/" + name;
}

void Scratch::write(const std::string& name, const std::string& content) const {
  const fs::path file = fs::u8path(path(name));
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
}

std::string Scratch::read(const std::string& name) const {
  std::ifstream file(fs::u8path(path(name)), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace check

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int argc, char** argv) {
  check::program() = argv[0];
  doctest::Context context(argc, argv);
  if (argc == 3 && std::string(argv[1]) == "--helper") {
    context.setAsDefaultForAssertsOutOfTestCases();
    return check::helpers().at(argv[2])();
  }
  return context.run();
}
