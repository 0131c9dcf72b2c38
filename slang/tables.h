// What all bodies share: files, types and the form of constants.
#pragma once

#include "wire.h"
#include <bit>
#include <filesystem>
#include <unordered_map>

#include "slang/ast/ASTVisitor.h"
#include "slang/text/SourceManager.h"

namespace dvlens {

using namespace slang;
using namespace slang::ast;

// The bits of a value, or nothing if it has no fixed form.
inline std::optional<SVInt> flattened(const ConstantValue& value) {
    if (value.isInteger())
        return value.integer();
    if (value.isReal() || value.isShortReal())
        return SVInt(64, std::bit_cast<uint64_t>(static_cast<double>(value.convertToReal().real())), false);
    if (value.isString())
        return value.str().empty() ? SVInt(8, 0, false) : value.convertToInt().integer();
    if (!value.isUnpacked() || value.getBitstreamWidth() > SVInt::MAX_BITS)
        return std::nullopt;
    std::vector<SVInt> parts;
    for (const auto& element : value.elements()) {
        auto part = element.isString() ? std::nullopt : flattened(element);
        if (!part)
            return std::nullopt;
        parts.push_back(std::move(*part));
    }
    return SVInt::concat(parts);
}

// slang stores x as 0 and z as 1 beside the unknown flag, and the simulators' layout has them the other way round.
inline Wire vector(const SVInt& bits) {
    const uint64_t* levels = bits.getRawPtr();
    const uint64_t* unknowns = bits.hasUnknown() ? levels + bits.getNumWords() / 2 : nullptr;
    WireList words;
    for (uint32_t index = 0; index * 32 < bits.getBitWidth(); index++) {
        auto half = [&](const uint64_t* plane) { return static_cast<uint32_t>(plane[index / 2] >> (index % 2 * 32)); };
        const uint32_t unknown = unknowns ? half(unknowns) : 0;
        words.add(Wire::of(half(levels) ^ unknown, unknown));
    }
    return Wire::of(bits.getBitWidth(), words.wire());
}

inline uint64_t femtoseconds(TimeScaleValue step) {
    auto count = static_cast<uint64_t>(step.magnitude);
    for (auto unit = static_cast<int>(step.unit); unit < static_cast<int>(TimeUnit::Femtoseconds); unit++)
        count *= 1000;
    return count;
}

class Tables {
public:
    WireList files;
    WireList types;

    explicit Tables(const SourceManager& sources) : sources(sources) {
        for (auto buffer : sources.getAllBuffers()) {
            if (sources.isFileLoc(SourceLocation(buffer, 0)) && sources.getFullPath(buffer).is_absolute())
                file(sources.getFullPath(buffer).string());
        }
    }

    Wire place(SourceLocation written) {
        if (!written.valid() || written == SourceLocation::NoLocation)
            return Wire::of(0U, 0U);
        const auto location = sources.getFullyExpandedLoc(written);
        const auto name = sources.getFileName(location);
        if (name.data() != lastName) {
            // The two names differ after a `line directive.
            const bool isRenamed = name != sources.getRawFileName(location.buffer());
            const auto path = isRenamed ? std::filesystem::absolute(name) : sources.getFullPath(location.buffer());
            lastFile = path.is_absolute() ? std::optional(file(path.string())) : std::nullopt;
            lastName = name.data();
        }
        return lastFile ? Wire::of(*lastFile, sources.getLineNumber(location)) : Wire::of(0U, 0U);
    }

    // The place of its start, and its bytes in that file. A macro stands for all that it expands to.
    Wire placeAndSpan(SourceRange written) {
        auto start = written.start();
        auto end = written.end();
        if (!start.valid() || !end.valid() || start == end || start == SourceLocation::NoLocation ||
            end == SourceLocation::NoLocation)
            return Wire::of(place(start), 0U, 0U);
        start = sources.getFullyExpandedLoc(start);
        while (sources.isMacroLoc(end))
            end = sources.getExpansionRange(end).end();
        const bool isPlain = start.buffer() == end.buffer() && start.offset() < end.offset() &&
                             sources.getFileName(start) == sources.getRawFileName(start.buffer());
        return isPlain ? Wire::of(place(start), start.offset(), end.offset()) : Wire::of(place(start), 0U, 0U);
    }

    Id type(const Type& written) { return described(written.getCanonicalType()).id; }

    uint64_t width(const Type& written) { return described(written.getCanonicalType()).width; }

private:
    enum class Shape : uint8_t { Bit, Array, Struct, Enum, Real, Other };

    struct Described {
        Id id;
        uint64_t width;
    };

    const SourceManager& sources;
    const char* lastName = nullptr;
    std::optional<Id> lastFile;
    std::unordered_map<std::string, Id> fileIds;
    std::unordered_map<std::string, Id> typeIds;
    std::unordered_map<const Type*, Described> knownTypes;

    Id file(const std::string& path) {
        auto [entry, isNew] = fileIds.try_emplace(path, files.size());
        if (isNew)
            files.add(Wire::of(path));
        return entry->second;
    }

    Described described(const Type& canonical) {
        if (auto known = knownTypes.find(&canonical); known != knownTypes.end())
            return known->second;
        auto [bits, shape] = shapeOf(canonical);
        const auto wire =
            Wire::of(bits, canonical.isSigned(), canonical.isFourState(), bits ? shape : Wire::of(Shape::Other));
        auto [entry, isNew] = typeIds.try_emplace(wire.bytes, types.size());
        if (isNew)
            types.add(wire);
        return knownTypes[&canonical] = {.id = entry->second, .width = bits};
    }

    // The width is 0 for a type that has no fixed size.
    std::pair<uint64_t, Wire> shapeOf(const Type& canonical) {
        if (canonical.isFloating())
            return {64, Wire::of(Shape::Real)};
        if (canonical.isScalar())
            return {1, Wire::of(Shape::Bit)};
        if (const auto* enumeration = canonical.as_if<EnumType>()) {
            WireList members;
            for (const auto& member : enumeration->values()) {
                if (member.getValue().isInteger())
                    members.add(Wire::of(member.name, vector(member.getValue().integer())));
            }
            return {canonical.getBitWidth(), Wire::of(Shape::Enum, type(enumeration->baseType), members.wire())};
        }
        if (canonical.isStruct() || canonical.isPackedUnion())
            return structShape(canonical);
        if (!canonical.hasFixedRange())
            return {};
        static const ScalarType twoState(ScalarType::Bit);
        static const ScalarType fourState(ScalarType::Logic);
        const Type* element = canonical.getArrayElementType();
        if (!element)
            element = canonical.isFourState() ? &fourState : &twoState;
        const auto range = canonical.getFixedRange();
        return {width(*element) * range.fullWidth(),
                Wire::of(Shape::Array, type(*element), range.left, range.right, canonical.isIntegral())};
    }

    std::pair<uint64_t, Wire> structShape(const Type& canonical) {
        const auto members = canonical.as<Scope>().membersOfType<FieldSymbol>();
        uint64_t total = 0;
        for (const auto& field : members) {
            if (width(field.getType()) == 0)
                return {};
            total += width(field.getType());
        }
        WireList fields;
        uint64_t low = total;
        for (const auto& field : members) {
            low -= width(field.getType());
            fields.add(Wire::of(field.name, type(field.getType()), canonical.isPackedUnion() ? 0 : low));
        }
        const bool isPacked = canonical.isIntegral();
        return {isPacked ? canonical.getBitWidth() : total, Wire::of(Shape::Struct, fields.wire(), isPacked)};
    }
};

} // namespace dvlens
