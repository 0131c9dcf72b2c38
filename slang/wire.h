// Writes values in postcard's wire format, which `src/rtl/model` reads.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace dvlens {

using Id = uint32_t;

// A struct is its fields in order. An enum is the number of its variant and then that variant's fields.
class Wire {
public:
    std::string bytes;

    template<typename... Fields>
    static Wire of(const Fields&... fields) {
        Wire wire;
        (wire.put(fields), ...);
        return wire;
    }

private:
    void varint(uint64_t number) {
        for (; number > 0x7f; number >>= 7)
            bytes += static_cast<char>(number | 0x80);
        bytes += static_cast<char>(number);
    }

    template<typename Number>
        requires std::is_unsigned_v<Number> || std::is_enum_v<Number>
    void put(Number number) {
        varint(static_cast<uint64_t>(number));
    }

    void put(int32_t number) { varint((static_cast<uint32_t>(number) << 1) ^ static_cast<uint32_t>(number >> 31)); }

    void put(std::string_view text) {
        varint(text.size());
        bytes += text;
    }

    void put(const Wire& other) { bytes += other.bytes; }

    template<typename Item>
    void put(const std::optional<Item>& item) {
        put(item.has_value());
        if (item)
            put(*item);
    }

    template<typename Item>
    void put(const std::vector<Item>& items) {
        varint(items.size());
        for (const auto& item : items)
            put(item);
    }
};

// A sequence whose items are known by their positions.
class WireList {
public:
    Id add(const Wire& item) {
        items.bytes += item.bytes;
        return count++;
    }

    [[nodiscard]] Id size() const { return count; }
    [[nodiscard]] Wire wire() const { return Wire::of(count, items); }

private:
    Wire items;
    Id count = 0;
};

} // namespace dvlens
