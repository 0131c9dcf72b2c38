// Writes one body: its children, variables, processes and functions. See `src/rtl/model/contents.rs`.
#pragma once

#include "statements.h"
#include <functional>

#include "slang/syntax/SyntaxNode.h"

namespace dvlens {

enum class BodyKind : uint8_t { Module, Interface, Program, Package, BlackBox };

inline ArgumentDirection withoutRef(ArgumentDirection direction) {
    return direction == ArgumentDirection::Ref ? ArgumentDirection::InOut : direction;
}

class BodyWriter {
public:
    // Gives the id of the body of an instance or of a missing module.
    using BodyOf = std::function<Id(const Symbol&)>;

    BodyWriter(Tables& tables, const Symbol& owner, std::vector<const Symbol*>& packages, BodyOf bodyOf) :
        tables(tables), names(owner, packages), exprs(tables, names), statements(tables, names, exprs),
        bodyOf(std::move(bodyOf)) {}

    // Appends the contents to `encoded`, and returns the fields of `Body` from `children` on.
    Wire write(std::string& encoded) {
        const auto* body = names.owner.as_if<InstanceBodySymbol>();
        const auto ports = body ? declarePorts(*body) : std::vector<Id>();
        members(names.owner.as<Scope>());
        for (const auto& each : names.interfaces) {
            if (each.connected && body->parentInstance->isTopLevel())
                addChild(each.name, *each.connected, {});
        }
        // A function or an initial value can name further functions and variables.
        WireList functions;
        WireList vars;
        while (functions.size() < exprs.functions.size() || vars.size() < names.vars.size()) {
            if (functions.size() < exprs.functions.size())
                functions.add(function(*exprs.functions[functions.size()]));
            else
                vars.add(var(*names.vars[vars.size()]));
        }
        const size_t start = encoded.size();
        encoded += Wire::of(vars.wire(), ports, processes.wire(), functions.wire(), otherNames, exprs.list.wire(),
                            statements.list.wire())
                       .bytes;
        return Wire::of(children.wire(), interfacePorts(), givenTypes(), names.reaches.wire(), start, encoded.size());
    }

    [[nodiscard]] bool isEmpty() const { return children.size() == 0 && processes.size() == 0; }

private:
    enum class VarKind : uint8_t { Wire, SpecialNet, Variable, Local, Parameter, LocalParameter, ImportedConstant };
    enum class ProcessKind : uint8_t {
        Continuous,
        Connection,
        BlackBox,
        Combinational,
        Triggered,
        FreeRunning,
        Initial,
        Final,
        Assertion
    };

    Tables& tables;
    Names names;
    Expressions exprs;
    Statements statements;
    BodyOf bodyOf;
    WireList children;
    WireList processes;
    std::vector<std::string> otherNames;
    std::unordered_map<const Symbol*, ArgumentDirection> directions;

    std::vector<Id> declarePorts(const InstanceBodySymbol& body) {
        std::vector<Id> ports;
        for (const auto* symbol : body.getPortList()) {
            const auto* port = symbol->as_if<PortSymbol>();
            if (port && port->internalSymbol && port->internalSymbol->isValue()) {
                directions[port->internalSymbol] = withoutRef(port->direction);
                ports.push_back(names.var(port->internalSymbol->as<ValueSymbol>()));
            }
        }
        return ports;
    }

    [[nodiscard]] Wire interfacePorts() const {
        WireList ports;
        for (const auto& each : names.interfaces) {
            std::optional<Wire> modport;
            if (const auto* chosen = each.port->getConnection().second) {
                WireList members;
                for (const auto& member : chosen->membersOfType<ModportPortSymbol>())
                    members.add(Wire::of(member.name, withoutRef(member.direction)));
                modport = Wire::of(chosen->name, members.wire());
            }
            ports.add(Wire::of(each.name, modport));
        }
        return ports.wire();
    }

    Wire givenTypes() {
        WireList types;
        for (const auto& parameter : names.owner.as<Scope>().membersOfType<TypeParameterSymbol>()) {
            if (parameter.isOverridden())
                types.add(Wire::of(parameter.name, tables.type(parameter.targetType.getType())));
        }
        return types.wire();
    }

    [[nodiscard]] VarKind kindOf(const ValueSymbol& symbol) const {
        if (const auto* net = symbol.as_if<NetSymbol>()) {
            const auto kind = net->netType.netKind;
            const bool isPlainWire = kind == NetType::Wire || kind == NetType::Tri || kind == NetType::UWire;
            return isPlainWire ? VarKind::Wire : VarKind::SpecialNet;
        }
        if (!isConstant(symbol))
            return isLocal(symbol) ? VarKind::Local : VarKind::Variable;
        const auto* parameter = symbol.as_if<ParameterSymbol>();
        if (!parameter || ownerOf(symbol) != &names.owner)
            return VarKind::ImportedConstant;
        return parameter->isLocalParam() ? VarKind::LocalParameter : VarKind::Parameter;
    }

    // Where a constant gets its value, which for a parameter may be in the instantiation.
    static SourceRange valueText(const ValueSymbol& symbol) {
        const auto* value = symbol.getInitializer();
        return value ? value->sourceRange : SourceRange(symbol.location, symbol.location);
    }

    Wire var(const ValueSymbol& symbol) {
        std::optional<Id> initial;
        if (const auto* parameter = symbol.as_if<ParameterSymbol>())
            initial = exprs.constant(symbol.getType(), valueText(symbol), parameter->getValue());
        else if (const auto* member = symbol.as_if<EnumValueSymbol>())
            initial = exprs.constant(symbol.getType(), valueText(symbol), member->getValue());
        else if (symbol.kind != SymbolKind::Net)
            initial = exprs.optional(symbol.getInitializer());
        std::optional<ArgumentDirection> direction;
        if (const auto* argument = symbol.as_if<FormalArgumentSymbol>())
            direction = withoutRef(argument->direction);
        else if (const auto port = directions.find(&symbol); port != directions.end())
            direction = port->second;
        const auto kind = kindOf(symbol);
        const auto name = kind == VarKind::ImportedConstant ? ownName(symbol) : pathWithinOwner(symbol);
        return Wire::of(name, kind, tables.type(symbol.getType()), direction, tables.place(symbol.location), initial);
    }

    Wire function(const SubroutineSymbol& subroutine) {
        std::vector<Id> arguments;
        for (const auto* argument : subroutine.getArguments())
            arguments.push_back(names.var(*argument));
        const auto* result = subroutine.getReturnType().isVoid() ? nullptr : subroutine.returnValVar;
        return Wire::of(subroutine.name, arguments, result ? std::optional(names.var(*result)) : std::nullopt,
                        subroutine.defaultLifetime == VariableLifetime::Automatic,
                        statements.subroutineBody(subroutine));
    }

    void members(const Scope& scope) {
        for (const auto& member : scope.members()) {
            if (member.kind == SymbolKind::Parameter || isSignal(member))
                names.var(member.as<ValueSymbol>());
            // Users name a package's enum members, such as `pkg::IDLE`.
            if (const auto* lent = member.as_if<TransparentMemberSymbol>();
                lent && names.owner.kind == SymbolKind::Package && lent->wrapped.kind == SymbolKind::EnumValue)
                names.var(lent->wrapped.as<ValueSymbol>());
            if (member.kind == SymbolKind::Genvar || member.kind == SymbolKind::Subroutine ||
                member.kind == SymbolKind::Modport || member.kind == SymbolKind::ClockingBlock)
                otherNames.push_back(pathWithinOwner(member));
            if (const auto* block = member.as_if<GenerateBlockSymbol>(); block && !block->isUninstantiated)
                members(*block);
            else if (member.kind == SymbolKind::GenerateBlockArray || member.kind == SymbolKind::InstanceArray ||
                     member.kind == SymbolKind::StatementBlock || member.kind == SymbolKind::Subroutine)
                members(member.as<Scope>());
            else if (const auto* instance = member.as_if<InstanceSymbol>())
                instantiate(*instance);
            else if (const auto* missing = member.as_if<UninstantiatedDefSymbol>())
                blackBox(*missing);
            else if (const auto* primitive = member.as_if<PrimitiveInstanceSymbol>())
                gate(*primitive);
            else if (const auto* procedure = member.as_if<ProceduralBlockSymbol>())
                proceduralBlock(*procedure);
            else if (const auto* assign = member.as_if<ContinuousAssignSymbol>())
                continuousAssign(*assign);
            else if (const auto* net = member.as_if<NetSymbol>(); net && net->getInitializer())
                netAssign(*net);
            else if (const auto* alias = member.as_if<NetAliasSymbol>())
                joined(alias->location, "an alias", alias->getNetReferences(), Wire::of(ProcessKind::Continuous));
        }
    }

    void addProcess(const Wire& kind, SourceLocation at, Id body, const WireList& triggers = {}) {
        processes.add(Wire::of(kind, tables.place(at), triggers.wire(), body));
    }

    void addAssignment(const Wire& kind, SourceLocation at, Id assignment) {
        addProcess(kind, at, statements.add(at, Statements::Kind::Expr, assignment));
    }

    // A process that may read or drive each of `ends`.
    void joined(SourceLocation at, const std::string& what, std::span<const Expression* const> ends, const Wire& kind) {
        Accesses accesses;
        for (const auto* end : ends) {
            end->visit(accesses);
            accesses.written(*end);
        }
        addProcess(kind, at, statements.unsupported(at, what, accesses));
    }

    void continuousAssign(const ContinuousAssignSymbol& assign) {
        const auto& written = assign.getAssignment();
        const auto* assignment = written.as_if<AssignmentExpression>();
        const Id id = assignment ? exprs.assignment(*assignment, assign.getDelay()) : exprs.write(written);
        addAssignment(Wire::of(ProcessKind::Continuous), assign.location, id);
    }

    void netAssign(const NetSymbol& net) {
        const Id target = exprs.add(net.getType(), net.location, Expressions::Kind::Var, names.var(net));
        const Id value = exprs.write(*net.getInitializer());
        addAssignment(Wire::of(ProcessKind::Continuous), net.location,
                      exprs.assign(net.getType(), net.location, target, value, net.getDelay()));
    }

    void gate(const PrimitiveInstanceSymbol& instance) {
        const auto& primitive = instance.primitiveType;
        const auto kind = Wire::of(ProcessKind::Continuous);
        std::vector<const AssignmentExpression*> outputs;
        std::vector<const Expression*> inputs;
        for (const auto* terminal : instance.getPortConnections()) {
            if (const auto* output = terminal->as_if<AssignmentExpression>())
                outputs.push_back(output);
            else
                inputs.push_back(terminal);
        }
        if (primitive.primitiveKind == PrimitiveSymbol::BiDiSwitch) {
            joined(instance.location, "a " + std::string(primitive.name), instance.getPortConnections(), kind);
            return;
        }
        for (const auto* output : outputs) {
            const auto& bit = output->right().unwrapImplicitConversions().type;
            const Id value =
                exprs.add(*bit, instance.location, Expressions::Kind::Builtin, primitive.name, exprs.each(inputs));
            addAssignment(kind, instance.location, exprs.assignInto(*output, value, instance.getDelay()));
        }
    }

    void addTriggers(const TimingControl& timing, WireList& triggers) {
        if (const auto* event = timing.as_if<SignalEventControl>())
            triggers.add(Wire::of(event->edge, exprs.write(event->expr), exprs.optional(event->iffCondition)));
        if (const auto* list = timing.as_if<EventListControl>()) {
            for (const auto* event : list->events)
                addTriggers(*event, triggers);
        }
    }

    void proceduralBlock(const ProceduralBlockSymbol& block) {
        const Statement* body = unwrapped(&block.getBody());
        const auto* timed = body->as_if<TimedStatement>();
        WireList triggers;
        auto kind = ProcessKind::FreeRunning;
        if (block.isFromAssertion) {
            kind = ProcessKind::Assertion;
        } else if (block.procedureKind == ProceduralBlockKind::Initial) {
            kind = ProcessKind::Initial;
        } else if (block.procedureKind == ProceduralBlockKind::Final) {
            kind = ProcessKind::Final;
        } else if (block.procedureKind == ProceduralBlockKind::AlwaysComb ||
                   block.procedureKind == ProceduralBlockKind::AlwaysLatch) {
            kind = ProcessKind::Combinational;
        } else if (timed) {
            addTriggers(timed->timing, triggers);
            if (triggers.size() > 0 || timed->timing.kind == TimingControlKind::ImplicitEvent) {
                kind = triggers.size() > 0 ? ProcessKind::Triggered : ProcessKind::Combinational;
                body = &timed->stmt;
            }
        }
        addProcess(Wire::of(kind), block.location, statements.write(*body), triggers);
    }

    Id addChild(const std::string& name, const Symbol& instance, const WireList& interfaces) {
        return children.add(Wire::of(name, bodyOf(instance), tables.place(instance.location), interfaces.wire()));
    }

    void blackBox(const UninstantiatedDefSymbol& missing) {
        const Id child = addChild(pathWithinOwner(missing), missing, {});
        std::vector<const Expression*> connected;
        for (const auto* connection : missing.getPortConnections()) {
            if (const auto* simple = connection->as_if<SimpleAssertionExpr>())
                connected.push_back(&simple->expr);
        }
        const auto what = "the black box " + std::string(missing.definitionName);
        joined(missing.location, what, connected, Wire::of(ProcessKind::BlackBox, child));
    }

    void instantiate(const InstanceSymbol& instance) {
        WireList interfaces;
        for (const auto& each : interfacesOf(instance.body)) {
            const auto* written = each.port->getConnectionAndExpr().second;
            const auto* named = written ? written->as_if<ArbitrarySymbolExpression>() : nullptr;
            interfaces.add(names.pathTo(each.connected, named ? portOnTheWay(named->hierRef) : nullptr));
        }
        const Id child = addChild(pathWithinOwner(instance), instance, interfaces);
        for (const auto* connection : instance.getPortConnections()) {
            if (connection->port.kind != SymbolKind::InterfacePort && connection->getExpression())
                connect(instance, child, connection->port, *connection->getExpression());
        }
    }

    void connect(const InstanceSymbol& instance, Id child, const Symbol& symbol, const Expression& outer) {
        const auto at = outer.sourceRange.start().valid() ? outer.sourceRange.start() : instance.location;
        auto kind = [&](ArgumentDirection way) { return Wire::of(ProcessKind::Connection, child, withoutRef(way)); };
        const auto* port = symbol.as_if<PortSymbol>();
        if (!port || !port->internalSymbol || port->getInternalExpr()) {
            joined(at, "a port that is an expression", std::array{&outer}, kind(ArgumentDirection::InOut));
            return;
        }
        const auto& type = port->getType();
        const Id inner =
            exprs.add(type, at, Expressions::Kind::Outer, names.reachChild(child), port->internalSymbol->name);
        const auto* output = outer.as_if<AssignmentExpression>();
        if (port->direction != ArgumentDirection::Out) {
            const Id value = exprs.write(output ? output->left() : outer);
            addAssignment(kind(port->direction), at, exprs.assign(type, at, inner, value, nullptr));
        }
        if (output)
            addAssignment(kind(port->direction), at, exprs.assignInto(*output, inner, nullptr));
        else if (port->direction != ArgumentDirection::In)
            joined(at, "this connection", std::array{&outer}, kind(port->direction));
    }
};

} // namespace dvlens
