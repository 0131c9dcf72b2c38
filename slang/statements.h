// Writes statements as `StatementKind` in `src/rtl/model/logic.rs` has them.
#pragma once

#include "expressions.h"

namespace dvlens {

// slang wraps a statement as invalid for any error inside it, and the rest of it is still of use.
inline const Statement* unwrapped(const Statement* statement) {
    const auto* invalid = statement->as_if<InvalidStatement>();
    return invalid && invalid->child ? unwrapped(invalid->child) : statement;
}

class Statements {
public:
    enum class Kind : uint8_t {
        Block,
        Expr,
        Declare,
        If,
        Case,
        Loop,
        Repeat,
        Foreach,
        Return,
        Break,
        Continue,
        Disable,
        Timed,
        Observe,
        Unsupported
    };

    WireList list;

    Statements(Tables& tables, Names& names, Expressions& exprs) : tables(tables), names(names), exprs(exprs) {}

    template<typename... Fields>
    Id add(SourceRange at, Kind kind, const Fields&... fields) {
        return list.add(Wire::of(tables.placeAndSpan(at), kind, fields...));
    }

    // For what has no text of its own.
    template<typename... Fields>
    Id add(SourceLocation at, Kind kind, const Fields&... fields) {
        return add(SourceRange(at, at), kind, fields...);
    }

    Id write(const Statement& written) {
        const auto& statement = *unwrapped(&written);
        if (const auto id = supported(statement))
            return *id;
        Accesses accesses;
        statement.visit(accesses);
        const auto at = statement.sourceRange.start();
        if (isObserver(statement) && accesses.writes.empty())
            return add(at, Kind::Observe, exprs.eachName(accesses.reads));
        const auto kind = "a statement of the kind " + std::string(toString(statement.kind));
        const auto* call = systemCall(statement);
        return unsupported(at, call ? std::string(call->getSubroutineName()) : kind, accesses);
    }

    Id unsupported(SourceLocation at, const std::string& what, const Accesses& accesses) {
        return add(at, Kind::Unsupported, what, exprs.eachName(accesses.reads), exprs.eachName(accesses.writes));
    }

    Id subroutineBody(const SubroutineSymbol& subroutine) {
        return add(subroutine.location, Kind::Block, std::optional(label(subroutine)),
                   std::vector{write(subroutine.getBody())});
    }

private:
    Tables& tables;
    Names& names;
    Expressions& exprs;
    std::unordered_map<const Symbol*, Id> labels;

    static const CallExpression* systemCall(const Statement& statement) {
        const auto* plain = statement.as_if<ExpressionStatement>();
        const auto* call = plain ? plain->expr.as_if<CallExpression>() : nullptr;
        return call && call->isSystemCall() ? call : nullptr;
    }

    static bool isObserver(const Statement& statement) {
        return systemCall(statement) || statement.kind == StatementKind::ImmediateAssertion ||
               statement.kind == StatementKind::ConcurrentAssertion || statement.kind == StatementKind::EventTrigger;
    }

    Id label(const Symbol& block) { return labels.try_emplace(&block, static_cast<Id>(labels.size())).first->second; }

    std::optional<Id> optional(const Statement* statement) {
        return statement ? std::optional(write(*statement)) : std::nullopt;
    }

    std::optional<Id> foreachLoop(const ForeachLoopStatement& loop) {
        WireList indices;
        for (const auto& dimension : loop.loopDims) {
            if (!dimension.loopVar)
                continue;
            if (!dimension.range)
                return std::nullopt;
            indices.add(Wire::of(names.var(*dimension.loopVar), dimension.range->left, dimension.range->right));
        }
        return add(loop.sourceRange.start(), Kind::Foreach, indices.wire(), write(loop.body));
    }

    std::optional<Id> supported(const Statement& statement) {
        const std::vector<Id> none;
        const std::optional<Id> unlabelled;
        auto node = [&](Kind kind, const auto&... fields) {
            return std::optional(add(statement.sourceRange, kind, fields...));
        };
        auto simpleLoop = [&](const Expression* condition, bool testsFirst, const Statement& body) {
            return node(Kind::Loop, none, exprs.optional(condition), none, testsFirst, write(body));
        };
        switch (statement.kind) {
            case StatementKind::Empty:
                return node(Kind::Block, unlabelled, none);
            case StatementKind::List: {
                std::vector<Id> ids;
                for (const auto* inner : statement.as<StatementList>().list)
                    ids.push_back(write(*inner));
                return node(Kind::Block, unlabelled, ids);
            }
            case StatementKind::Block: {
                const auto& block = statement.as<BlockStatement>();
                if (block.blockKind != StatementBlockKind::Sequential)
                    return std::nullopt;
                if (!block.blockSymbol || block.blockSymbol->name.empty())
                    return write(block.body);
                return node(Kind::Block, std::optional(label(*block.blockSymbol)), std::vector{write(block.body)});
            }
            case StatementKind::ExpressionStatement:
                return systemCall(statement) ? std::nullopt
                                             : node(Kind::Expr, exprs.write(statement.as<ExpressionStatement>().expr));
            case StatementKind::VariableDeclaration: {
                const auto& variable = statement.as<VariableDeclStatement>().symbol;
                return variable.lifetime == VariableLifetime::Automatic ? node(Kind::Declare, names.var(variable))
                                                                        : node(Kind::Block, unlabelled, none);
            }
            case StatementKind::Conditional: {
                const auto& choice = statement.as<ConditionalStatement>();
                if (choice.conditions.size() != 1 || choice.conditions[0].pattern)
                    return std::nullopt;
                return node(Kind::If, exprs.write(*choice.conditions[0].expr), write(choice.ifTrue),
                            optional(choice.ifFalse));
            }
            case StatementKind::Case: {
                const auto& choice = statement.as<CaseStatement>();
                WireList items;
                for (const auto& item : choice.items)
                    items.add(Wire::of(exprs.each(item.expressions), write(*item.stmt)));
                return node(Kind::Case, choice.condition, exprs.write(choice.expr), items.wire(),
                            optional(choice.defaultCase));
            }
            case StatementKind::ForLoop: {
                const auto& loop = statement.as<ForLoopStatement>();
                return node(Kind::Loop, exprs.each(loop.initializers), exprs.optional(loop.stopExpr),
                            exprs.each(loop.steps), true, write(loop.body));
            }
            case StatementKind::WhileLoop:
                return simpleLoop(&statement.as<WhileLoopStatement>().cond, true,
                                  statement.as<WhileLoopStatement>().body);
            case StatementKind::DoWhileLoop:
                return simpleLoop(&statement.as<DoWhileLoopStatement>().cond, false,
                                  statement.as<DoWhileLoopStatement>().body);
            case StatementKind::ForeverLoop:
                return simpleLoop(nullptr, true, statement.as<ForeverLoopStatement>().body);
            case StatementKind::RepeatLoop: {
                const auto& loop = statement.as<RepeatLoopStatement>();
                return node(Kind::Repeat, exprs.write(loop.count), write(loop.body));
            }
            case StatementKind::ForeachLoop:
                return foreachLoop(statement.as<ForeachLoopStatement>());
            case StatementKind::Return:
                return node(Kind::Return, exprs.optional(statement.as<ReturnStatement>().expr));
            case StatementKind::Break:
                return node(Kind::Break);
            case StatementKind::Continue:
                return node(Kind::Continue);
            case StatementKind::Disable: {
                const auto* target = statement.as<DisableStatement>().target.as_if<ArbitrarySymbolExpression>();
                return target ? node(Kind::Disable, label(*target->symbol)) : std::nullopt;
            }
            case StatementKind::Timed: {
                const auto& timed = statement.as<TimedStatement>();
                Accesses accesses;
                timed.timing.visit(accesses);
                return node(Kind::Timed, exprs.delay(&timed.timing), exprs.eachName(accesses.reads), write(timed.stmt));
            }
            default:
                return std::nullopt;
        }
    }
};

} // namespace dvlens
