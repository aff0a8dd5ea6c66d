#include "recorder/r/r_layout.h"

#include "os/checked_read.h"

namespace autometric::r {
namespace {

// What every object begins with.
struct ObjectHeader {
  std::array<std::uint8_t, 8> bits;
  Address attributes;
  std::array<Address, 2> collector_links;

  Type type() const { return static_cast<Type>(bits[0] & 0x1F); }
  bool is_altrep() const { return (bits[0] & 0x80) != 0; }
};

struct NodeObject {
  ObjectHeader header;
  std::array<Address, 3> pointers;
};

// The elements follow.
struct alignas(double) VectorObject {
  ObjectHeader header;
  std::ptrdiff_t length;
  std::ptrdiff_t capacity;
};

// A context begins with this. A jmp_buf follows, whose size depends on the
// system, so the other fields are found by their distance from the call.
struct ContextHead {
  Address next;
  int flags;
};

struct ContextCall {
  Address arguments;
  Address function;
  Address caller_environment;
  Address call;
  Address environment;
};

struct ContextTail {
  Address call;
  Address environment;
  Address on_exit;
  Address cleanup;
  std::array<Address, 2> unused;
  std::array<int, 3> states;
  Address bytecode;
  Address program_counter;   // Of the variable that holds it.
  Address relative_counter;  // Since R 4.4.
};

// An entry of R_FunTab, which ends with one that has no name.
struct Primitive {
  Address name;
  Address function;
  std::array<int, 6> details;
};

constexpr std::size_t word_bytes = sizeof(Address);

// Between the counters and the srcref come the handlers, the restarts, and
// three more pointers; four since R 4.4.
constexpr std::size_t old_srcref_distance =
    offsetof(ContextTail, relative_counter) + 5 * word_bytes;
constexpr std::size_t new_srcref_distance =
    sizeof(ContextTail) + 6 * word_bytes;

constexpr int function_flag = 4;
constexpr int cleanup_flags = 8;
constexpr int all_flags = 0xFF;

// No attribute list, frame or hash chain of interest is longer.
constexpr int longest_list = 32;

template <typename Value>
bool read_value(Address address, Value& value,
                std::size_t bytes = sizeof(Value)) {
  const os::MemoryRange range{address, bytes};
  return address != 0 && os::checked_read(&range, 1, &value);
}

Address read_pointer(Address address) {
  Address pointer = 0;
  return read_value(address, pointer) ? pointer : 0;
}

struct Vector {
  Address data = 0;
  std::size_t length = 0;

  template <typename Element>
  Element at(std::size_t index, Element missing) const {
    Element element{};
    return index < length && read_value(data + index * sizeof element, element)
               ? element
               : missing;
  }
  Address object_at(std::size_t index) const { return at<Address>(index, 0); }
};

Vector read_vector(Address object, Type type) {
  VectorObject vector;
  if (!read_value(object, vector) || vector.header.type() != type ||
      vector.header.is_altrep() || vector.length < 0) {
    return {};
  }
  return {object + sizeof vector, static_cast<std::size_t>(vector.length)};
}

Name read_string(Address string) {
  const Vector vector = read_vector(string, Type::string);
  std::array<char, Name::capacity> bytes;
  std::size_t size = std::min(vector.length, bytes.size());
  if (size == 0 || !read_value(vector.data, bytes, size)) size = 0;
  return Name({bytes.data(), size});
}

Name first_string(Address strings) {
  return read_string(read_vector(strings, Type::strings).object_at(0));
}

Address tagged_value(Address list, std::string_view name) {
  for (int i = 0; i < longest_list; ++i) {
    const Node cell = read_node(list);
    if (cell.type != Type::pairlist) break;
    if (symbol_name(cell.third) == name) return cell.first;
    list = cell.second;
  }
  return 0;
}

// R's hash function for the variables of an environment (Weinberger's).
std::uint32_t variable_hash(std::string_view name) {
  std::uint32_t hash = 0;
  for (const char letter : name) {
    hash = (hash << 4) + static_cast<std::uint32_t>(letter);
    const std::uint32_t high = hash & 0xF0000000U;
    hash ^= high | (high >> 24);
  }
  return hash;
}

// The offset of the first word in [from, to) that holds `value`, or 0.
std::size_t offset_of(Address context, Address value, std::size_t from,
                      std::size_t to) {
  std::array<Address, 128> words{};
  if (!read_value(context + from, words, to - from)) return 0;
  const auto* const found = std::find(words.begin(), words.end(), value);
  if (found == words.end()) return 0;
  return from + static_cast<std::size_t>(found - words.begin()) * word_bytes;
}

Address symbol_address(const char* name) {
  return reinterpret_cast<Address>(os::r_symbol(name));
}

}  // namespace

Node read_node(Address object) {
  NodeObject node;
  if (!read_value(object, node)) return {};
  return {node.header.type(), node.header.attributes, node.pointers[0],
          node.pointers[1], node.pointers[2]};
}

bool replace_by_heads(Address* calls, std::size_t count) {
  std::array<os::MemoryRange, os::max_memory_ranges> ranges{};
  for (std::size_t i = 0; i < count; ++i) {
    ranges[i] = {calls[i] + offsetof(NodeObject, pointers), word_bytes};
  }
  return count == 0 || os::checked_read(ranges.data(), count, calls);
}

Name symbol_name(Address symbol) {
  const Node node = read_node(symbol);
  return node.type == Type::symbol ? read_string(node.first) : Name();
}

Name file_name(Address path) {
  const Vector text =
      read_vector(read_vector(path, Type::strings).object_at(0), Type::string);
  std::array<char, Name::capacity> bytes;
  const std::size_t size = std::min(text.length, bytes.size());
  if (size == 0 || !read_value(text.data + text.length - size, bytes, size))
    return {};
  const std::string_view end(bytes.data(), size);
  return Name(end.substr(end.find_last_of("/\\") + 1));
}

Address attribute(const Node& object, std::string_view name) {
  return tagged_value(object.attributes, name);
}

Address variable(Address environment, std::string_view name) {
  const Node node = read_node(environment);
  if (node.type != Type::environment) return 0;
  const Vector table = read_vector(node.third, Type::list);
  if (table.length == 0) return tagged_value(node.first, name);
  return tagged_value(table.object_at(variable_hash(name) % table.length),
                      name);
}

Address promise_expression(const Node& promise) {
  const Node code = read_node(promise.second);
  if (code.type != Type::bytecode) return promise.second;
  return read_vector(code.second, Type::list).object_at(0);
}

std::optional<SourceRange> read_srcref(Address srcref) {
  const Vector numbers = read_vector(srcref, Type::integers);
  std::array<int, 3> position{};  // First line, first byte, last line.
  if (numbers.length < 4 || !read_value(numbers.data, position))
    return std::nullopt;
  return SourceRange{attribute(read_node(srcref), "srcfile"), position[0],
                     position[2]};
}

Address* primitive_function(std::string_view name) {
  Primitive entry{};
  std::array<char, 32> text{};
  for (Address at = symbol_address("R_FunTab");
       read_value(at, entry) && read_value(entry.name, text);
       at += sizeof entry) {
    text.back() = '\0';
    if (text.data() != name) continue;
    const Address place = at + offsetof(Primitive, function);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the next line checks it.
    auto* const function = reinterpret_cast<Address*>(place);
    // A checked copy onto itself fails if the table is read-only.
    return read_value(place, *function) ? function : nullptr;
  }
  return nullptr;
}

Address last_protected() {
  static const auto* const stack =
      static_cast<Address* const*>(os::r_symbol("R_PPStack"));
  static const auto* const size =
      static_cast<const int*>(os::r_symbol("R_PPStackTop"));
  if (stack == nullptr || size == nullptr || *size <= 0) return 0;
  return (*stack)[*size - 1];
}

bool Context::is_function() const { return (flags & function_flag) != 0; }
bool Context::is_top_level() const { return flags == 0; }
bool Context::is_cleanup() const { return flags == cleanup_flags; }

bool Context::operator==(const Context& other) const {
  return address == other.address && next == other.next &&
         flags == other.flags && arguments == other.arguments &&
         function == other.function && call == other.call &&
         environment == other.environment;
}

std::string_view Layout::locate(Address call, Address srcref) {
  const Address self = reinterpret_cast<Address>(this);
  Address copy = 0;
  if (!read_value(self, copy))
    return "the system forbids checked reads of memory";
  innermost_variable_ = symbol_address("R_GlobalContext");
  srcref_variable_ = symbol_address("R_Srcref");
  in_bytecode_ = read_pointer(symbol_address("R_InBCInterpreter"));

  // A saved register may hold the call as well, so its neighbours are checked.
  ContextHead head{};
  Address context = read_pointer(innermost_variable_);
  for (int depth = 0; call_offset_ == 0; ++depth, context = head.next) {
    if (depth == 4 || !read_value(context, head)) return unknown_error;
    if ((head.flags & function_flag) == 0) continue;
    constexpr std::size_t end = 128 * word_bytes;
    std::size_t offset = sizeof head + offsetof(ContextCall, call);
    while (call_offset_ == 0 &&
           (offset = offset_of(context, call, offset + word_bytes, end)) != 0) {
      ContextCall fields{};
      if (read_value(context + offset - offsetof(ContextCall, call), fields) &&
          read_node(fields.function).type == Type::closure &&
          read_node(fields.caller_environment).type == Type::environment &&
          read_node(fields.environment).type == Type::environment) {
        call_offset_ = offset;
      }
    }
    if (call_offset_ == 0) continue;
    srcref_distance_ =
        offset_of(context + call_offset_, srcref, 0, 32 * word_bytes);
  }
  for (int depth = 0; context != 0; ++depth, context = head.next) {
    if (depth == 1'000'000 || !read_value(context, head)) return unknown_error;
    outermost_ = context;
  }
  return {};
}

Address Layout::innermost_context() const {
  return call_offset_ != 0 ? read_pointer(innermost_variable_) : 0;
}

bool Layout::read(Context* contexts, std::size_t count) const {
  struct Parts {
    ContextHead head;
    ContextCall call;
  };
  static_assert(sizeof(Parts) == sizeof(ContextHead) + sizeof(ContextCall) &&
                2 * batch <= os::max_memory_ranges);
  if (count == 0) return true;
  std::array<os::MemoryRange, 2 * batch> ranges;
  std::array<Parts, batch> parts;
  const std::size_t call_fields = call_offset_ - offsetof(ContextCall, call);
  for (std::size_t i = 0; i < count; ++i) {
    ranges[2 * i] = {contexts[i].address, sizeof(ContextHead)};
    ranges[2 * i + 1] = {contexts[i].address + call_fields,
                         sizeof(ContextCall)};
  }
  if (!os::checked_read(ranges.data(), 2 * count, parts.data())) return false;
  for (std::size_t i = 0; i < count; ++i) {
    const auto& [head, call] = parts[i];
    const bool is_valid = (head.flags & ~all_flags) == 0;
    contexts[i] = {contexts[i].address, is_valid ? head.next : 0,
                   head.flags,          call.arguments,
                   call.function,       call.call,
                   call.environment};
  }
  return true;
}

bool Layout::knows_all_fields() const {
  return srcref_distance_ == old_srcref_distance ||
         srcref_distance_ == new_srcref_distance;
}

Address Layout::srcref_at_entry(const Context& context) const {
  if (srcref_distance_ == 0) return 0;
  const Address srcref =
      read_pointer(context.address + call_offset_ + srcref_distance_);
  return srcref == in_bytecode_ ? bytecode_srcref(context) : srcref;
}

Address Layout::current_srcref() const {
  return read_pointer(srcref_variable_);
}

// Compiled code has, among its last constants, a table that gives the constant
// with the srcref of each instruction.
Address Layout::bytecode_srcref(const Context& context) const {
  ContextTail tail{};
  if (!knows_all_fields() || !read_value(context.address + call_offset_, tail))
    return 0;
  const Node code = read_node(tail.bytecode);
  if (code.type != Type::bytecode) return 0;
  const std::size_t instruction =
      srcref_distance_ == new_srcref_distance
          ? tail.relative_counter
          : (read_pointer(tail.program_counter) -
             read_vector(code.first, Type::integers).data) /
                word_bytes;
  const Vector constants = read_vector(code.second, Type::list);
  for (std::size_t from_end = 1; from_end <= 2; ++from_end) {
    const Address table = constants.object_at(constants.length - from_end);
    if (first_string(attribute(read_node(table), "class")) == "srcrefsIndex") {
      return constants.object_at(static_cast<std::size_t>(
          read_vector(table, Type::integers).at(instruction, -1)));
    }
  }
  return 0;
}

// Both restore R's error state with the same function.
bool Layout::is_unhandled_error(const Context& inner,
                                const Context& outer) const {
  if (!inner.is_cleanup() || !outer.is_cleanup()) return false;
  const std::size_t offset = call_offset_ + offsetof(ContextTail, cleanup);
  const Address cleanup = read_pointer(inner.address + offset);
  return cleanup != 0 && cleanup == read_pointer(outer.address + offset);
}

// The field of restarts follows it.
Address Layout::handlers_field(const Context& context) const {
  return context.address + call_offset_ +
         (srcref_distance_ == new_srcref_distance
              ? sizeof(ContextTail)
              : offsetof(ContextTail, relative_counter));
}

// A handler's entry ends with a list that R fills in when it jumps there: the
// condition, the call and the handler.
Address Layout::unwinding_condition(const Context& context) const {
  if (!knows_all_fields()) return 0;
  Address handlers = read_pointer(handlers_field(context));
  for (int i = 0; i < longest_list; ++i) {
    const Node cell = read_node(handlers);
    if (cell.type != Type::pairlist) break;
    const Vector result = read_vector(
        read_vector(cell.first, Type::list).object_at(4), Type::list);
    const Type type = read_node(result.object_at(0)).type;
    if (read_node(result.object_at(2)).type == Type::closure &&
        (type == Type::list || type == Type::strings)) {
      return result.object_at(0);
    }
    handlers = cell.second;
  }
  return 0;
}

bool Layout::has_abort_restart(const Context& context) const {
  if (!knows_all_fields()) return false;
  Address restarts = read_pointer(handlers_field(context) + word_bytes);
  for (int i = 0; i < longest_list; ++i) {
    const Node cell = read_node(restarts);
    if (cell.type != Type::pairlist) break;
    const Name name =
        first_string(read_vector(cell.first, Type::list).object_at(0));
    if (name == "abort" || name == "tryRestart" || name == "browser")
      return true;
    restarts = cell.second;
  }
  return false;
}

}  // namespace autometric::r
