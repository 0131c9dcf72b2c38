// Has slang elaborate a design, and hands it to Rust as one buffer. `src/rtl/model` describes that buffer.
//
// The other files are headers, because each unit that includes slang's takes half a minute to compile.

#include "bodies.h"

#include "slang/ast/Compilation.h"
#include "slang/diagnostics/CompilationDiags.h"
#include "slang/driver/Driver.h"

namespace dvlens {
namespace {

class ModelWriter {
public:
    ModelWriter(driver::Driver& driver, Compilation& compilation) :
        driver(driver), compilation(compilation), tables(driver.sourceManager) {}

    std::string write() && {
        const auto errors = compileErrors();
        WireList roots;
        auto addRoot = [&](const Symbol& root) {
            roots.add(Wire::of(ownName(root), bodyOf(root), tables.place(root.location), WireList().wire()));
        };
        // A module that instantiates itself has no end, so then there is only the error.
        if (!compilation.hasFatalErrors()) {
            for (const auto* top : compilation.getRoot().topInstances)
                addRoot(*top);
        }
        // Waveforms and users name the parameters of packages. A package of classes, such as UVM, has none of interest.
        for (const auto* package : compilation.getPackages()) {
            const bool isPlain =
                package->getSyntax() && package->name != "std" && package->membersOfType<ClassType>().empty();
            if (isPlain && std::ranges::find(packages, package) == packages.end())
                packages.push_back(package);
        }
        // A package can add others to the list.
        for (size_t done = 0; done < packages.size();)
            addRoot(*packages[done++]);
        const uint64_t start = encoded.size();
        encoded +=
            Wire::of(tables.files.wire(), errors, precision, tables.types.wire(), bodies.wire(), roots.wire()).bytes;
        for (unsigned shift = 0; shift < 64; shift += 8)
            encoded += static_cast<char>(start >> shift);
        return std::move(encoded);
    }

private:
    driver::Driver& driver;
    Compilation& compilation;
    Tables tables;
    std::string encoded;
    WireList bodies;
    std::optional<uint64_t> precision;
    std::vector<const Symbol*> packages;
    std::unordered_map<const Symbol*, Id> bodyIds;
    std::unordered_map<std::string_view, Id> blackBoxIds;

    Wire compileErrors() {
        WireList errors;
        for (const auto& diagnostic : compilation.getAllDiagnostics()) {
            if (driver.diagEngine.getSeverity(diagnostic.code, diagnostic.location) < DiagnosticSeverity::Error)
                continue;
            // Simulators accept a module with no timescale beside others that have one. No option of slang does.
            if (diagnostic.code == diag::MissingTimeScale)
                continue;
            // A message may quote source text in any encoding.
            auto message = driver.diagEngine.formatMessage(diagnostic);
            std::ranges::replace_if(message, [](char byte) { return static_cast<uint8_t>(byte) > 0x7f; }, '?');
            errors.add(Wire::of(tables.place(diagnostic.location), message));
        }
        return errors.wire();
    }

    Id bodyOf(const Symbol& symbol) {
        if (const auto* missing = symbol.as_if<UninstantiatedDefSymbol>())
            return blackBox(*missing);
        const Symbol* owner = &symbol;
        if (const auto* instance = symbol.as_if<InstanceSymbol>())
            owner = instance->getCanonicalBody() ? instance->getCanonicalBody() : &instance->body;
        if (auto known = bodyIds.find(owner); known != bodyIds.end())
            return known->second;
        BodyWriter writer(tables, *owner, packages, [this](const Symbol& child) { return bodyOf(child); });
        const auto rest = writer.write(encoded);
        if (const auto scale = owner->as<Scope>().getTimeScale())
            precision = std::min(precision.value_or(UINT64_MAX), femtoseconds(scale->precision));
        auto head = Wire::of(ownName(*owner), BodyKind::Package, tables.place(owner->location));
        if (const auto* body = owner->as_if<InstanceBodySymbol>()) {
            const auto& definition = body->getDefinition();
            const bool isHidden = writer.isEmpty() && isEncrypted(definition);
            const auto kind = isHidden ? BodyKind::BlackBox : static_cast<BodyKind>(definition.definitionKind);
            head = Wire::of(definition.name, kind, tables.place(definition.location));
        }
        return bodyIds[owner] = bodies.add(Wire::of(head, rest));
    }

    Id blackBox(const UninstantiatedDefSymbol& missing) {
        auto [entry, isNew] = blackBoxIds.try_emplace(missing.definitionName, bodies.size());
        if (isNew) {
            const auto none = WireList().wire();
            const size_t start = encoded.size();
            encoded += Wire::of(none, none, none, none, none, none, none).bytes;
            bodies.add(Wire::of(missing.definitionName, BodyKind::BlackBox, tables.place(missing.location), none, none,
                                none, none, start, encoded.size()));
        }
        return entry->second;
    }

    // slang skips what is encrypted, which leaves a module with ports and nothing else.
    [[nodiscard]] bool isEncrypted(const DefinitionSymbol& definition) const {
        const auto range = definition.getSyntax()->sourceRange();
        if (!driver.sourceManager.isFileLoc(range.start()) || range.start().buffer() != range.end().buffer())
            return false;
        const auto whole = driver.sourceManager.getSourceText(range.start().buffer());
        const auto text = whole.substr(range.start().offset(), range.end() - range.start());
        return text.find("begin_protected") != std::string_view::npos ||
               text.find("`protected") != std::string_view::npos;
    }
};

} // namespace
} // namespace dvlens

// Calls `deliver` with the model, before anything is freed. If it cannot, it says why on the standard error stream.
extern "C" void dvlens_elaborate(int count, const char* const* arguments, void* receiver,
                                 void (*deliver)(void*, const char*, size_t)) noexcept {
    slang::driver::Driver driver;
    try {
        driver.addStandardArgs();
        // No option sets this. Modules that the design does not use should cost no time and give no errors.
        driver.options.compilationFlags[slang::ast::CompilationFlags::IgnoreUninstantiatedModules] = true;
        if (!driver.parseCommandLine(count, arguments) || !driver.processOptions() || !driver.parseAllSources())
            return;
        const auto compilation = driver.createCompilation();
        const auto model = dvlens::ModelWriter(driver, *compilation).write();
        deliver(receiver, model.data(), model.size());
    } catch (const std::exception& failure) {
        driver.printError(failure.what());
    }
}
