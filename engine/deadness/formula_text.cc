#include "engine/deadness/formula_text.h"

#include <algorithm>
#include <vector>

#include "engine/graph/names.h"

namespace phasor::deadness {
namespace {

using enum Formula;

constexpr std::size_t kMaxLength = 200;
constexpr std::size_t kMaxTerms = 8;
/// Longer terms are not worth shortening, since they are cut anyway.
constexpr std::size_t kMaxLiterals = 32;
/// How deeply atoms inside other atoms are spelled out.
constexpr int kMaxNesting = 3;

struct Literal {
  AtomId atom;
  bool holds;

  bool operator==(const Literal&) const = default;
};

/// An AND, outermost condition first.
using Term = std::vector<Literal>;

class Writer {
 public:
  Writer(const Graph& graph, Formulas& formulas) : graph_(graph), formulas_(formulas) {}

  std::string Finish() && { return std::move(text_); }

  void WriteFormula(Formula f, int nesting) {
    if (f <= kTrue) return Write(f == kTrue ? "true" : "false");
    std::vector<Term> terms;
    Formula rest = f;
    while (rest != kFalse && terms.size() < kMaxTerms) {
      terms.push_back(FindTerm(rest, f));
      rest = formulas_.Choose(ToFormula(terms.back()), kFalse, rest);
    }
    const bool whole = rest == kFalse;
    if (whole && terms.size() == 1) return WriteTerm(terms.front(), nesting);

    Term common = terms.front();
    if (common.size() > kMaxLiterals) common.resize(kMaxLiterals);
    std::erase_if(common, [&](const Literal& literal) {
      return !formulas_.Implies(f, ToFormula({literal}));
    });
    if (!common.empty()) {
      WriteTerm(common, nesting);
      if (text_.size() > kMaxLength) return Write(text_.ends_with("...") ? "" : " & ...");
      text_ += " & (";
    }
    for (std::size_t i = 0; i < terms.size() + (whole ? 0 : 1); ++i) {
      if (i > 0) text_ += " | ";
      if (i == terms.size() || text_.size() > kMaxLength) {
        text_ += "...";
        break;
      }
      std::erase_if(terms[i], [&](const Literal& l) { return std::ranges::count(common, l) > 0; });
      WriteTerm(terms[i], nesting);
    }
    if (!common.empty()) text_ += ')';
  }

  /// Returns an AND of literals that implies `within`. It takes a short path through `part`, and
  /// drops the literals that are not needed.
  Term FindTerm(Formula part, Formula within) {
    Term term;
    while (part != kTrue) {
      const Formulas::Decision decision = formulas_[part];
      const bool holds = decision.low == kFalse ||
                         (decision.high != kFalse &&
                          formulas_[decision.high].height < formulas_[decision.low].height);
      term.push_back({decision.atom, holds});
      part = holds ? decision.high : decision.low;
    }
    std::ranges::reverse(term);
    for (std::size_t i = 0; i < term.size() && term.size() <= kMaxLiterals;) {
      Term shorter = term;
      shorter.erase(shorter.begin() + i);
      if (formulas_.Implies(ToFormula(shorter), within)) {
        term = shorter;
      } else {
        ++i;
      }
    }
    return term;
  }

  void WriteTerm(Term term, int nesting) {
    // Next to "i == 2", "i != 0" says nothing.
    for (const Literal& literal : Term(term)) {
      const Atom equal = formulas_[literal.atom];
      if (!literal.holds || equal.kind != AtomKind::kCase) continue;
      std::erase_if(term, [&](const Literal& other) {
        const Atom atom = formulas_[other.atom];
        return !other.holds && atom.kind == AtomKind::kCase && atom.tensor() == equal.tensor();
      });
    }
    if (term.empty()) text_ += "true";
    for (std::size_t i = 0; i < term.size(); ++i) {
      if (i > 0) text_ += " & ";
      if (text_.size() > kMaxLength) return Write("...");
      WriteLiteral(term[i], nesting);
    }
  }

 private:
  void Write(std::string_view text) { text_ += text; }

  Formula ToFormula(const Term& term) {
    Formula f = kTrue;
    for (const Literal& literal : term) {
      const Formula atom = formulas_.Variable(literal.atom);
      f = literal.holds ? formulas_.And(atom, f) : formulas_.Choose(atom, kFalse, f);
    }
    return f;
  }

  std::string TensorText(const Atom& atom) const {
    const Endpoint tensor = atom.tensor();
    return NameOf(graph_, Endpoint{tensor.vertex, tensor.port == 0 ? kControlPort : tensor.port});
  }

  void WriteLiteral(const Literal& literal, int nesting) {
    const Atom atom = formulas_[literal.atom];
    if (atom.kind == AtomKind::kCase) {
      text_ += std::format("{} {} {}", TensorText(atom), literal.holds ? "==" : "!=", atom.number);
      return;
    }
    if (!literal.holds) text_ += '!';
    switch (atom.kind) {
      case AtomKind::kDefault:
        text_ += std::format("({0} < 0 | {0} >= {1})", TensorText(atom), atom.number);
        return;
      case AtomKind::kReceived:
        text_ += std::format("received({})", TensorText(atom));
        return;
      case AtomKind::kMerge:
        text_ += std::format("live({})", TensorText(atom));
        return;
      case AtomKind::kHeld:
        if (atom.formula() == kFalse) return Write("first_iteration()");
        text_ += "held";
        break;
      case AtomKind::kLast:
        text_ += "last";
        break;
      case AtomKind::kOpaque:
        break;
      default:
        text_ += TensorText(atom);
        return;
    }
    text_ += '(';
    if (nesting == kMaxNesting) {
      text_ += "...";
    } else if (atom.kind == AtomKind::kLast) {
      WriteLiteral({AtomId{atom.subject}, true}, nesting + 1);
    } else {
      WriteFormula(atom.formula(), nesting + 1);
    }
    text_ += ')';
  }

  const Graph& graph_;
  Formulas& formulas_;
  std::string text_;
};

}  // namespace

std::string FormulaText(const Graph& graph, Formulas& formulas, Formula f) {
  Writer writer(graph, formulas);
  writer.WriteFormula(f, 0);
  return std::move(writer).Finish();
}

std::string ExampleText(const Graph& graph, Formulas& formulas, Formula f) {
  if (f == kFalse) return "false";
  Writer writer(graph, formulas);
  writer.WriteTerm(writer.FindTerm(f, f), 0);
  return std::move(writer).Finish();
}

}  // namespace phasor::deadness
