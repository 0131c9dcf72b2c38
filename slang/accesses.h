// Collects what any piece of code reads and writes, for code that the model does not express.
#pragma once

#include "names.h"
#include <unordered_set>

namespace dvlens {

// Whether a subroutine has a body in SystemVerilog, outside any class.
inline bool isPlain(const SubroutineSymbol& subroutine) {
    const auto* owner = ownerOf(subroutine);
    const auto elsewhere = MethodFlags::DPIImport | MethodFlags::BuiltIn | MethodFlags::InterfaceExtern;
    return owner && owner->kind != SymbolKind::ClassType && !subroutine.flags.has(elsewhere);
}

// Whether it is a name of a static signal or of a local variable, which the model can hold.
inline bool isSignal(const Symbol& symbol) {
    const auto* owner = ownerOf(symbol);
    return owner && owner->kind != SymbolKind::ClassType &&
           (symbol.kind == SymbolKind::Net || symbol.kind == SymbolKind::Variable ||
            symbol.kind == SymbolKind::FormalArgument || symbol.kind == SymbolKind::Iterator);
}

class Accesses : public ASTVisitor<Accesses, VisitFlags::AllGood | VisitFlags::Bad> {
public:
    std::vector<const ValueExpressionBase*> reads;
    std::vector<const ValueExpressionBase*> writes;

    void handle(const NamedValueExpression& name) { note(name); }
    void handle(const HierarchicalValueExpression& name) { note(name); }
    void handle(const InvalidExpression& invalid) { follow(invalid.child); }
    void handle(const InvalidStatement& invalid) { follow(invalid.child); }
    void handle(const InvalidAssertionExpr& invalid) { follow(invalid.child); }
    void handle(const ElementSelectExpression& select) { selected(select.value(), {&select.selector()}); }
    void handle(const RangeSelectExpression& select) { selected(select.value(), {&select.left(), &select.right()}); }

    void handle(const AssignmentExpression& assignment) {
        written(assignment.left());
        assignment.right().visit(*this);
    }

    void handle(const UnaryExpression& unary) {
        if (unary.op >= UnaryOperator::Preincrement)
            written(unary.operand());
        unary.operand().visit(*this);
    }

    void handle(const CallExpression& call) {
        visitDefault(call);
        const auto* const* called = std::get_if<const SubroutineSymbol*>(&call.subroutine);
        if (called && isPlain(**called) && entered.insert(*called).second)
            (*called)->getBody().visit(*this);
    }

    void written(const Expression& target) {
        const bool was = std::exchange(isWriting, true);
        target.visit(*this);
        isWriting = was;
    }

private:
    bool isWriting = false;
    std::unordered_set<const SubroutineSymbol*> entered;

    void note(const ValueExpressionBase& name) {
        if (isSignal(name.symbol) || name.symbol.kind == SymbolKind::ModportPort)
            (isWriting ? writes : reads).push_back(&name);
    }

    void follow(const auto* child) {
        if (child)
            child->visit(*this);
    }

    void selected(const Expression& value, std::initializer_list<const Expression*> indices) {
        value.visit(*this);
        const bool was = std::exchange(isWriting, false);
        for (const auto* index : indices)
            index->visit(*this);
        isWriting = was;
    }
};

} // namespace dvlens
