// Writes expressions as `ExprKind` in `src/rtl/model/logic.rs` has them.
#pragma once

#include "accesses.h"
#include <cmath>

#include "slang/ast/EvalContext.h"

namespace dvlens {

class Expressions {
public:
    enum class Kind : uint8_t {
        Constant,
        Var,
        Outer,
        Unary,
        Binary,
        Conditional,
        Concat,
        Replicate,
        Stream,
        Element,
        Slice,
        Member,
        Convert,
        Inside,
        ValueRange,
        Assign,
        Call,
        Builtin,
        Unsupported
    };
    enum class Delay : uint8_t { None, Femtoseconds, Unknown };

    WireList list;
    std::vector<const SubroutineSymbol*> functions;

    Expressions(Tables& tables, Names& names) : tables(tables), names(names), scope(names.owner.as<Scope>()) {}

    template<typename... Fields>
    Id add(const Type& type, SourceRange at, Kind kind, const Fields&... fields) {
        return list.add(Wire::of(tables.type(type), tables.placeAndSpan(at), kind, fields...));
    }

    // For what has no text of its own.
    template<typename... Fields>
    Id add(const Type& type, SourceLocation at, Kind kind, const Fields&... fields) {
        return add(type, SourceRange(at, at), kind, fields...);
    }

    std::optional<Id> constant(const Type& type, SourceRange at, const ConstantValue& value) {
        const auto bits = flattened(value);
        return bits ? std::optional(add(type, at, Kind::Constant, vector(*bits))) : std::nullopt;
    }

    Id write(const Expression& expr) {
        if (const auto id = expr.bad() ? std::nullopt : supported(expr))
            return *id;
        const auto at = expr.sourceRange;
        if (const auto id = expr.bad() ? std::nullopt : constant(*expr.type, at, evaluated(expr)))
            return *id;
        Accesses accesses;
        expr.visit(accesses);
        return add(*expr.type, at, Kind::Unsupported, description(expr), eachName(accesses.reads),
                   eachName(accesses.writes));
    }

    std::optional<Id> optional(const Expression* expr) { return expr ? std::optional(write(*expr)) : std::nullopt; }

    std::vector<Id> each(std::span<const Expression* const> exprs) {
        std::vector<Id> ids;
        for (const auto* expr : exprs)
            ids.push_back(write(*expr));
        return ids;
    }

    std::vector<Id> eachName(const std::vector<const ValueExpressionBase*>& all) {
        std::vector<Id> ids;
        for (const auto* each : all) {
            if (const auto id = name(*each))
                ids.push_back(*id);
        }
        return ids;
    }

    Id assign(const Type& type, SourceLocation at, Id target, Id value, const TimingControl* timing) {
        return add(type, at, Kind::Assign, target, value, true, delay(timing));
    }

    // slang writes an output's connection as an assignment with a hole, which `value` fills.
    Id assignInto(const AssignmentExpression& connection, Id value, const TimingControl* timing) {
        const Id target = write(connection.left());
        hole = value;
        const Id converted = write(connection.right());
        hole.reset();
        return assign(*connection.type, connection.sourceRange.start(), target, converted, timing);
    }

    // `timing` is the delay of a continuous assignment, which has none of its own.
    Id assignment(const AssignmentExpression& expr, const TimingControl* timing) {
        const Id target = write(expr.left());
        const auto outer = std::exchange(compoundTarget, target);
        const Id value = write(expr.right());
        compoundTarget = outer;
        return add(*expr.type, expr.sourceRange, Kind::Assign, target, value, expr.isBlocking(), delay(timing));
    }

    Wire delay(const TimingControl* timing) {
        if (!timing)
            return Wire::of(Delay::None);
        const Expression* amount = nullptr;
        if (const auto* plain = timing->as_if<DelayControl>())
            amount = &plain->expr;
        else if (const auto* three = timing->as_if<Delay3Control>(); three && !three->expr2)
            amount = &three->expr1;
        const auto units = amount ? evaluated(*amount).convertToReal() : ConstantValue();
        if (!units.isReal() || units.real() < 0)
            return Wire::of(Delay::Unknown);
        const auto scale = scope.getTimeScale();
        const uint64_t unit = scale ? femtoseconds(scale->base) : 1;
        const uint64_t step = scale ? femtoseconds(scale->precision) : 1;
        const auto steps = std::llround(units.real() * static_cast<double>(unit) / static_cast<double>(step));
        return Wire::of(Delay::Femtoseconds, static_cast<uint64_t>(steps) * step);
    }

private:
    Tables& tables;
    Names& names;
    const Scope& scope;
    std::optional<Id> hole;
    std::optional<Id> compoundTarget;

    [[nodiscard]] ConstantValue evaluated(const Expression& expr) const {
        EvalContext context(ASTContext(scope, LookupLocation::max));
        return expr.eval(context);
    }

    static std::string description(const Expression& expr) {
        if (const auto* call = expr.as_if<CallExpression>())
            return "a call of " + std::string(call->getSubroutineName());
        return expr.bad() ? "code that did not compile"
                          : "an expression of the kind " + std::string(toString(expr.kind));
    }

    // The target, if `expr` is an assignment with a hole. A change of both width and sign is two conversions.
    static const Expression& withoutHole(const Expression* expr) {
        const auto* output = expr->as_if<AssignmentExpression>();
        const Expression* value = output ? &output->right() : nullptr;
        while (value && value->kind == ExpressionKind::Conversion)
            value = &value->as<ConversionExpression>().operand();
        return value && value->kind == ExpressionKind::EmptyArgument ? output->left() : *expr;
    }

    bool isSized(const Expression& expr) { return tables.width(*expr.type) != 0; }

    // Zero replications have no bits, and are left out.
    std::optional<std::vector<Id>> parts(std::span<const Expression* const> operands) {
        std::vector<Id> ids;
        for (const auto* operand : operands) {
            if (!operand->type->isVoid() && !isSized(*operand))
                return std::nullopt;
            if (!operand->type->isVoid())
                ids.push_back(write(*operand));
        }
        return ids;
    }

    std::optional<Id> name(const ValueExpressionBase& expr) {
        const auto* hierarchical = expr.as_if<HierarchicalValueExpression>();
        const auto* viaPort = hierarchical ? portOnTheWay(hierarchical->ref) : nullptr;
        const Symbol* symbol = &expr.symbol;
        if (const auto* member = symbol->as_if<ModportPortSymbol>()) {
            if (!member->internalSymbol)
                return optional(member->explicitConnection);
            symbol = member->internalSymbol;
        }
        if (!isConstant(*symbol) && !isSignal(*symbol))
            return std::nullopt;
        const auto at = expr.sourceRange;
        if (isConstant(*symbol) || isLocal(*symbol) || ownerOf(*symbol) == &names.owner)
            return add(*expr.type, at, Kind::Var, names.var(symbol->as<ValueSymbol>()));
        return add(*expr.type, at, Kind::Outer, names.reachOwner(*ownerOf(*symbol), viaPort), pathWithinOwner(*symbol));
    }

    std::optional<Id> call(const CallExpression& expr) {
        const auto at = expr.sourceRange;
        if (const auto* system = std::get_if<CallExpression::SystemCallInfo>(&expr.subroutine)) {
            if (const auto id = constant(*expr.type, at, evaluated(expr)))
                return id;
            const bool isSimple = system->extraInfo.index() == 0 && !expr.hasOutputArgs();
            const auto arguments = isSimple ? parts(expr.arguments()) : std::nullopt;
            return arguments ? std::optional(add(*expr.type, at, Kind::Builtin, expr.getSubroutineName(), *arguments))
                             : std::nullopt;
        }
        const auto* called = std::get<const SubroutineSymbol*>(expr.subroutine);
        if (!isPlain(*called))
            return std::nullopt;
        std::vector<Id> arguments;
        for (const auto* argument : expr.arguments())
            arguments.push_back(write(withoutHole(argument)));
        const auto index = static_cast<Id>(std::ranges::find(functions, called) - functions.begin());
        if (index == functions.size())
            functions.push_back(called);
        return add(*expr.type, at, Kind::Call, index, arguments);
    }

    std::optional<Id> stream(const StreamingConcatenationExpression& expr) {
        std::vector<Id> ids;
        for (const auto& each : expr.streams()) {
            if (each.withExpr || !expr.isFixedSize())
                return std::nullopt;
            ids.push_back(write(*each.operand));
        }
        return add(*expr.type, expr.sourceRange.start(), Kind::Stream, expr.getSliceSize(), ids);
    }

    std::optional<Id> supported(const Expression& expr) {
        auto node = [&](Kind kind, const auto&... fields) {
            return std::optional(add(*expr.type, expr.sourceRange, kind, fields...));
        };
        switch (expr.kind) {
            case ExpressionKind::NamedValue:
            case ExpressionKind::HierarchicalValue:
                return name(expr.as<ValueExpressionBase>());
            case ExpressionKind::UnaryOp: {
                const auto& unary = expr.as<UnaryExpression>();
                return isSized(unary.operand()) ? node(Kind::Unary, unary.op, write(unary.operand())) : std::nullopt;
            }
            case ExpressionKind::BinaryOp: {
                const auto& binary = expr.as<BinaryExpression>();
                const auto ids = parts(std::array{&binary.left(), &binary.right()});
                return ids && ids->size() == 2 ? node(Kind::Binary, binary.op, (*ids)[0], (*ids)[1]) : std::nullopt;
            }
            case ExpressionKind::ConditionalOp: {
                const auto& choice = expr.as<ConditionalExpression>();
                if (choice.conditions.size() != 1 || choice.conditions[0].pattern)
                    return std::nullopt;
                const auto ids = each(std::array{choice.conditions[0].expr.get(), &choice.left(), &choice.right()});
                return node(Kind::Conditional, ids[0], ids[1], ids[2]);
            }
            case ExpressionKind::Concatenation: {
                const auto ids = isSized(expr) ? parts(expr.as<ConcatenationExpression>().operands()) : std::nullopt;
                return ids ? node(Kind::Concat, *ids) : std::nullopt;
            }
            case ExpressionKind::SimpleAssignmentPattern:
            case ExpressionKind::StructuredAssignmentPattern:
            case ExpressionKind::ReplicatedAssignmentPattern:
                return pattern(static_cast<const AssignmentPatternExpressionBase&>(expr));
            case ExpressionKind::Replication:
                return isSized(expr) ? node(Kind::Replicate, write(expr.as<ReplicationExpression>().concat()))
                                     : std::nullopt;
            case ExpressionKind::Streaming:
                return stream(expr.as<StreamingConcatenationExpression>());
            case ExpressionKind::ElementSelect: {
                const auto& select = expr.as<ElementSelectExpression>();
                const auto ids = parts(std::array{&select.value(), &select.selector()});
                return ids ? node(Kind::Element, (*ids)[0], (*ids)[1]) : std::nullopt;
            }
            case ExpressionKind::RangeSelect: {
                const auto& select = expr.as<RangeSelectExpression>();
                const auto ids = parts(std::array{&select.value(), &select.left(), &select.right()});
                return ids ? node(Kind::Slice, (*ids)[0], select.getSelectionKind(), (*ids)[1], (*ids)[2])
                           : std::nullopt;
            }
            case ExpressionKind::MemberAccess: {
                const auto& access = expr.as<MemberAccessExpression>();
                const auto* field = isSized(access.value()) ? access.member.as_if<FieldSymbol>() : nullptr;
                return field ? node(Kind::Member, write(access.value()), field->fieldIndex) : std::nullopt;
            }
            case ExpressionKind::Conversion: {
                const auto& conversion = expr.as<ConversionExpression>();
                const auto& operand = conversion.operand();
                if (!isSized(expr) || !(isSized(operand) || operand.kind == ExpressionKind::Streaming))
                    return std::nullopt;
                // IEEE 1800, 11.8.2: an operand takes the sign of the expression around it before it is extended.
                const bool isPropagated = conversion.conversionKind == ConversionKind::Propagated;
                const auto& signedAs = isPropagated && expr.type->isIntegral() ? expr : operand;
                return node(Kind::Convert, write(operand), signedAs.type->isSigned());
            }
            case ExpressionKind::Inside: {
                const auto& inside = expr.as<InsideExpression>();
                if (!isSized(inside.left()))
                    return std::nullopt;
                const Id subject = write(inside.left());
                return node(Kind::Inside, subject, each(inside.rangeList()));
            }
            case ExpressionKind::ValueRange: {
                const auto& range = expr.as<ValueRangeExpression>();
                auto bound = [&](const Expression& end) {
                    return optional(end.unwrapImplicitConversions().type->isUnbounded() ? nullptr : &end);
                };
                const auto ends = std::array{bound(range.left()), bound(range.right())};
                return range.rangeKind == ValueRangeKind::Simple ? node(Kind::ValueRange, ends[0], ends[1])
                                                                 : std::nullopt;
            }
            case ExpressionKind::Assignment:
                return assignment(expr.as<AssignmentExpression>(), expr.as<AssignmentExpression>().timingControl);
            case ExpressionKind::Call:
                return call(expr.as<CallExpression>());
            case ExpressionKind::MinTypMax:
                return write(expr.as<MinTypMaxExpression>().selected());
            case ExpressionKind::LValueReference:
                return compoundTarget;
            case ExpressionKind::EmptyArgument:
                return hole;
            default:
                return std::nullopt;
        }
    }

    // slang repeats one expression for `'{default: 0}`, which for a memory would be a million operands.
    std::optional<Id> pattern(const AssignmentPatternExpressionBase& expr) {
        auto elements = expr.elements();
        if (!isSized(expr) || elements.empty())
            return std::nullopt;
        const auto at = expr.sourceRange.start();
        const bool isUniform = std::ranges::all_of(elements, [&](const auto* each) { return each == elements[0]; });
        if (isUniform && elements.size() > 1)
            return add(*expr.type, at, Kind::Replicate, write(*elements[0]));
        std::vector<Id> ids;
        uint64_t width = 0;
        while (width < tables.width(*expr.type)) {
            for (const auto* element : elements) {
                // Where the pattern is a target, each element is an assignment to a part of it.
                const auto& part = withoutHole(element);
                if (!isSized(part) || tables.width(*part.type) != tables.width(*element->type))
                    return std::nullopt;
                ids.push_back(write(part));
                width += tables.width(*part.type);
            }
        }
        return add(*expr.type, at, Kind::Concat, ids);
    }
};

} // namespace dvlens
