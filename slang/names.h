// Names symbols as seen from one body, so that all instances that share the body can use those names.
#pragma once

#include "tables.h"
#include <algorithm>

namespace dvlens {

// The instance body, package, compilation unit or class that holds a symbol.
inline const Symbol* ownerOf(const Symbol& symbol) {
    for (const auto* scope = symbol.getParentScope(); scope; scope = scope->asSymbol().getParentScope()) {
        const auto kind = scope->asSymbol().kind;
        if (kind == SymbolKind::InstanceBody || kind == SymbolKind::Package || kind == SymbolKind::CompilationUnit ||
            kind == SymbolKind::ClassType)
            return &scope->asSymbol();
    }
    return nullptr;
}

inline std::string ownName(const Symbol& symbol) {
    if (const auto* block = symbol.as_if<GenerateBlockSymbol>()) {
        const auto* loop = block->getParentScope()->asSymbol().as_if<GenerateBlockArraySymbol>();
        if (!loop || !block->getArrayIndex())
            return block->getExternalName();
        return loop->getExternalName() + '[' + block->getArrayIndex()->toString(LiteralBase::Decimal, false) + ']';
    }
    if (const auto* instance = symbol.as_if<InstanceSymbol>(); instance && !instance->arrayPath.empty()) {
        std::string name(instance->getArrayName());
        SmallVector<ConstantRange> ranges;
        instance->getArrayDimensions(ranges);
        for (size_t level = 0; level < std::min(ranges.size(), instance->arrayPath.size()); level++)
            name +=
                '[' + std::to_string(ranges[level].lower() + static_cast<int64_t>(instance->arrayPath[level])) + ']';
        return name;
    }
    if (symbol.kind == SymbolKind::CompilationUnit)
        return "$unit";
    const bool isArray = symbol.kind == SymbolKind::GenerateBlockArray || symbol.kind == SymbolKind::InstanceArray;
    return isArray ? "" : std::string(symbol.name);
}

// The dotted path of a symbol within its owner.
inline std::string pathWithinOwner(const Symbol& symbol) {
    auto path = ownName(symbol);
    const auto* owner = ownerOf(symbol);
    for (const auto* scope = symbol.getParentScope(); owner && &scope->asSymbol() != owner;
         scope = scope->asSymbol().getParentScope()) {
        if (const auto name = ownName(scope->asSymbol()); !name.empty())
            path.insert(0, name + '.');
    }
    return path;
}

inline bool isConstant(const Symbol& symbol) {
    return symbol.kind == SymbolKind::Parameter || symbol.kind == SymbolKind::EnumValue ||
           symbol.kind == SymbolKind::Specparam;
}

inline bool isLocal(const Symbol& symbol) {
    const auto* variable = symbol.as_if<VariableSymbol>();
    if (!variable)
        return false;
    const auto* outer = &symbol.getParentScope()->asSymbol();
    while (outer->kind == SymbolKind::StatementBlock)
        outer = &outer->getParentScope()->asSymbol();
    return variable->lifetime == VariableLifetime::Automatic || outer->kind == SymbolKind::Subroutine;
}

// An interface port, or one element of an array of them.
struct PortedInterface {
    std::string name;
    const InterfacePortSymbol* port;
    // It is null if the port is not connected.
    const InstanceSymbol* connected;
};

inline void addElements(std::vector<PortedInterface>& all, const std::string& name, const InterfacePortSymbol& port,
                        const Symbol* connected) {
    const auto* array = connected ? connected->as_if<InstanceArraySymbol>() : nullptr;
    if (!array) {
        all.push_back({name, &port, connected ? connected->as_if<InstanceSymbol>() : nullptr});
        return;
    }
    int64_t index = array->range.lower();
    for (const auto* element : array->elements)
        addElements(all, name + '[' + std::to_string(index++) + ']', port, element);
}

inline std::vector<PortedInterface> interfacesOf(const InstanceBodySymbol& body) {
    std::vector<PortedInterface> all;
    for (const auto* symbol : body.getPortList()) {
        if (const auto* port = symbol->as_if<InterfacePortSymbol>())
            addElements(all, std::string(port->name), *port, port->getConnection().first);
    }
    return all;
}

// The interface port through which a hierarchical name goes, if it does.
inline const Symbol* portOnTheWay(const HierarchicalReference& reference) {
    return reference.isViaIfacePort() && !reference.path.empty() ? reference.path[0].symbol.get() : nullptr;
}

class Names {
public:
    const Symbol& owner;
    std::vector<PortedInterface> interfaces;
    std::vector<const ValueSymbol*> vars;
    WireList reaches;

    // `packages` gains each package whose variables are named.
    Names(const Symbol& owner, std::vector<const Symbol*>& packages) : owner(owner), packages(packages) {
        if (const auto* body = owner.as_if<InstanceBodySymbol>())
            interfaces = interfacesOf(*body);
    }

    Id var(const ValueSymbol& symbol) {
        auto [entry, isNew] = varIds.try_emplace(&symbol, static_cast<Id>(vars.size()));
        if (isNew)
            vars.push_back(&symbol);
        return entry->second;
    }

    Id reachChild(Id position) { return reach(Wire::of(Reach::Child, position)); }

    Id reachOwner(const Symbol& other, const Symbol* viaPort) {
        if (const auto* body = other.as_if<InstanceBodySymbol>())
            return reach(Wire::of(Reach::Path, pathTo(body->parentInstance, viaPort)));
        if (std::ranges::find(packages, &other) == packages.end())
            packages.push_back(&other);
        return reach(Wire::of(Reach::Path, true, std::vector{ownName(other)}));
    }

    // One interface may be connected to several ports, so `viaPort` says which of them was written.
    [[nodiscard]] Wire pathTo(const InstanceSymbol* instance, const Symbol* viaPort) const {
        std::vector<std::string> steps;
        while (instance) {
            const auto ported = std::ranges::find_if(interfaces, [&](const PortedInterface& each) {
                return each.connected == instance && (!viaPort || each.port == viaPort);
            });
            const auto* holder = ownerOf(*instance);
            steps.insert(steps.begin(), ported != interfaces.end() ? ported->name : pathWithinOwner(*instance));
            if (ported != interfaces.end() || holder == &owner)
                return Wire::of(false, steps);
            const auto* body = holder ? holder->as_if<InstanceBodySymbol>() : nullptr;
            instance = body ? body->parentInstance : nullptr;
        }
        return Wire::of(true, steps);
    }

private:
    enum class Reach : uint8_t { Child, Path };

    std::vector<const Symbol*>& packages;
    std::unordered_map<const ValueSymbol*, Id> varIds;
    std::unordered_map<std::string, Id> reachIds;

    Id reach(const Wire& way) {
        auto [entry, isNew] = reachIds.try_emplace(way.bytes, reaches.size());
        if (isNew)
            reaches.add(way);
        return entry->second;
    }
};

} // namespace dvlens
