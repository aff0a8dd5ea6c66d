// R's private layout of its objects and of its call stack. No other file knows
// it. Every read is checked, so any address may be passed, from any thread or a
// signal handler: a stale one gives nothing, or an object of the wrong type.
#ifndef AUTOMETRIC_RECORDER_R_R_LAYOUT_H
#define AUTOMETRIC_RECORDER_R_R_LAYOUT_H

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace autometric::r {

using Address = std::uintptr_t;

// The values of R's TYPEOF().
enum class Type : std::uint8_t {
  null = 0,
  symbol = 1,
  pairlist = 2,
  closure = 3,
  environment = 4,
  promise = 5,
  call = 6,
  string = 9,
  integers = 13,
  strings = 16,
  list = 19,
  bytecode = 21,
  unreadable = 255
};

// An object that is not a vector. By type, the three pointers are: a call's or
// pairlist's value, rest and tag; a promise's value, code and environment.
struct Node {
  Type type = Type::unreadable;
  Address attributes = 0;
  Address first = 0;
  Address second = 0;
  Address third = 0;
};

// Text of bounded length that needs no allocation. What does not fit is cut.
class Name {
 public:
  Name() = default;
  explicit Name(std::string_view text) { *this << text; }
  Name& operator<<(std::string_view text) {
    size_ += text.copy(bytes_.data() + size_, bytes_.size() - size_);
    return *this;
  }
  std::string_view view() const { return {bytes_.data(), size_}; }
  bool empty() const { return size_ == 0; }
  bool operator==(std::string_view text) const { return view() == text; }

  static constexpr std::size_t capacity = 88;

 private:
  std::size_t size_ = 0;
  std::array<char, capacity> bytes_;
};

Node read_node(Address object);

// Replaces each of up to 128 calls by what it calls, in one system call.
bool replace_by_heads(Address* calls, std::size_t count);

// These give 0, or empty text, for an object of another type.
Name symbol_name(Address symbol);
Name file_name(Address path);  // Without its folders.
Address attribute(const Node& object, std::string_view name);
Address variable(Address environment, std::string_view name);

// What a promise was written as, whether or not it has been compiled.
Address promise_expression(const Node& promise);

struct SourceRange {
  Address file = 0;  // A srcfile environment.
  int first_line = 0;
  int last_line = 0;
};

std::optional<SourceRange> read_srcref(Address srcref);

// Where R keeps the C function of a primitive or of an .Internal, such as "[[".
// Null if that place cannot be found, or cannot be written.
Address* primitive_function(std::string_view name);

// On R's thread: the object that R has protected last, or 0.
Address last_protected();

// An entry of R's stack: a function call, a loop, or a cleanup in compiled
// code. It has no initializers, so that large arrays of it take no memory until
// used.
struct Context {
  Address address;
  Address next;
  int flags;
  Address arguments;
  Address function;
  Address call;
  Address environment;

  bool is_function() const;
  bool is_top_level() const;
  bool is_cleanup() const;
  bool operator==(const Context& other) const;
};

// Where the parts of a context are. That differs between systems and versions.
class Layout {
 public:
  // Call it on R's thread, from within `call`, which was made while `srcref`
  // was in effect. Gives the reason for a failure, or nothing.
  std::string_view locate(Address call, Address srcref);
  static constexpr std::string_view unknown_error =
      "the layout of this R is not known";

  Address innermost_context() const;
  Address outermost_context() const { return outermost_; }

  // Fills in up to `batch` contexts, in order, given their `address`.
  static constexpr std::size_t batch = 64;
  bool read(Context* contexts, std::size_t count) const;

  // The source that was running when a context began, and that is running now.
  Address srcref_at_entry(const Context& context) const;
  Address current_srcref() const;

  // Whether these are the two contexts that R opens, one after the other, when
  // no handler has taken an error.
  bool is_unhandled_error(const Context& inner, const Context& outer) const;

  // Whether the user's code has a restart that stops a jump to the top level.
  bool has_abort_restart(const Context& context) const;

  // The condition, or its message, for which R is unwinding to a tryCatch()
  // outside this context. 0 if it is not.
  Address unwinding_condition(const Context& context) const;

 private:
  Address bytecode_srcref(const Context& context) const;
  bool knows_all_fields() const;
  Address handlers_field(const Context& context) const;

  Address innermost_variable_ = 0;
  Address srcref_variable_ = 0;
  Address in_bytecode_ = 0;
  Address outermost_ = 0;
  std::size_t call_offset_ = 0;
  std::size_t srcref_distance_ = 0;  // From the call. 0 if it was not found.
};

}  // namespace autometric::r

#endif
